"""Finds the consent banners of a saved page. The text of a cookie policy is not one."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_CONSENT_MANAGERS = """#onetrust-consent-sdk, #onetrust-banner-sdk, #onetrust-pc-sdk, #didomi-host,
    #CybotCookiebotDialog, #usercentrics-root, .qc-cmp2-container, #truste-consent-track, #cmpbox,
    .osano-cm-window, .cc-window, #cc-main, .cky-consent-container, .cky-modal, #iubenda-cs-banner,
    #cookie-law-info-bar, .cmplz-cookiebanner, [id^=sp_message_container], .fc-consent-root, #klaro,
    #tarteaucitronRoot, #BorlabsCookieBox, #hs-eu-cookie-confirmation, #shopify-pc__banner"""
_CANDIDATES = "dialog, [role$=dialog], " + ", ".join(
    f"[{attribute}*={word} i]"
    for attribute in ("id", "class", "aria-label")
    for word in ("cookie", "consent", "gdpr")
)
_MAX_CANDIDATES = 200  # They can be nested, and each one's text is read.
_MAX_BANNER_LENGTH = 2_000  # Characters, unless it is a dialog.
_NAMED_A_BANNER = re.compile(r"(?i)(?<!has-)cookies?[-_ ]?(?:banner|bar|consent|popup)(?![\w-])")
_CONTROLS = "button, input, [role=button], a:not([href]), a[href='#'], a[class*=btn], a[onclick]"
_CHOICE = re.compile(r"(?i)\s*(?:\w+ )?(?:a[ck][czs]?ept|agree|allow|reject|got it|ok\b|dismiss)")


def cookie_banners(tree: LexborHTMLParser) -> list[LexborNode]:
    is_a_policy = any("cookie" in each.text().lower() for each in tree.css("title, h1")[:9])
    candidates = tree.css(_CANDIDATES)[:_MAX_CANDIDATES]
    return tree.css(_CONSENT_MANAGERS) + [n for n in candidates if _is_a_banner(n, is_a_policy)]


def _is_a_banner(node: LexborNode, is_in_a_policy: bool) -> bool:
    text, names = " ".join(node.text().split()), " ".join(filter(None, node.attributes.values()))
    is_a_dialog = node.tag == "dialog" or (node.attributes.get("role") or "").endswith("dialog")
    # A wrapper of the whole page can have such a class too, while a banner is open.
    if node.css_first("body, main, article, h1") or (
        len(text) > _MAX_BANNER_LENGTH and not is_a_dialog
    ):
        return False
    labels = (each.text() or each.attributes.get("value") for each in node.css(_CONTROLS)[:50])
    asks = any(_CHOICE.match(label or "") for label in labels)
    if _NAMED_A_BANNER.search(names):  # A policy's section takes such an ID from its heading.
        return asks or not node.css_first("h2, h3, h4, h5, h6")
    return asks and "cookie" in text.lower() and (is_a_dialog or not is_in_a_policy)
