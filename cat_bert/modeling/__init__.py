"""The network, and the pretrained weights it starts from. It knows no dataset."""

from cat_bert import machine

machine.prepare_tensorflow()
