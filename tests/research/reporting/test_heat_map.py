import numpy as np
from scipy.special import softmax

from cat_bert import Query
from cat_bert.core.modeling.network import pad_batch
from cat_bert.research.reporting.heat_map import HeatMapper
from tests.miniature import PASSAGE, SAMPLE


def test_figure_3_shows_equation_4_for_each_task_and_token(cli, export, bundle, tmp_path):
    mapper = HeatMapper(export)
    drawn = mapper.draw(Query(PASSAGE, "Who?"))
    assert (list(drawn.weights), list(drawn.layers)) == (["quac", "coqa"], [2, 3])
    shown = "".join(drawn.tokens[i].removeprefix("##") for i in drawn.answer_tokens)
    assert shown == "".join(drawn.answer.text.lower().split())
    window, _ = mapper._window(drawn.query, drawn.answer)
    layers = np.stack(mapper._model.encoder(pad_batch([window.inputs]))[-2:], axis=2)[0]
    for task, weights in drawn.weights.items():
        w, b = (bundle.weights[f"heads/{task}/attention/{name}"] for name in ("kernel", "bias"))
        np.testing.assert_allclose(weights, softmax(layers @ w + b, axis=1), atol=1e-5)

    flags = [f"--passage_file={SAMPLE}/passage.txt", f"--output_file={tmp_path}/h.html"]
    assert (
        cli("heatmap", f"--model={export}", *flags, "--question=A?", "--question=<b>").status == 0
    )
    assert "<dt>Question</dt><dd>&lt;b&gt;</dd>" in (tmp_path / "h.html").read_text()
