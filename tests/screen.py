"""Measures what a page shows, from where the browser has drawn it, and waits for it."""

import operator
import time
from functools import partial, partialmethod

from playwright.sync_api import expect

PATIENCE = 60  # seconds, after which a test that would hang fails
expect.set_options(timeout=1000 * PATIENCE)

# Each word under a node, with the boxes that it is drawn in.
_WORDS = """(node, skip) => {
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT), words = [];
  while (walker.nextNode()) {
    const text = walker.currentNode;
    if (skip && text.parentElement.closest(skip)) continue;
    if (!text.parentElement.checkVisibility({ visibilityProperty: true })) continue;
    for (const word of text.data.matchAll(/\\S+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const boxes = [...range.getClientRects()].filter((box) => box.width);
      words.push([word[0], boxes.map((box) => box.toJSON())]);
    }
  }
  return words;
}"""

# Whether the node is what a finger would touch, all along its width.
_SHOWN = """node => {
  const range = new Range();
  range.selectNodeContents(node);
  const boxes = [...range.getClientRects()].filter((box) => box.width > 2);
  const hit = (x, box) => node.contains(document.elementFromPoint(x, box.y + box.height / 2));
  const whole = (box) => hit(box.left + 1, box) && hit(box.right - 1, box);
  return boxes.length > 0 && boxes.every(whole);
}"""


class soon:
    """What `read(*arguments)` gives once the page has caught up.

    `assert soon(texts, page, "h2") == ["Errors"]` reads again and again, until the comparison holds
    or patience ends. It serves where Playwright's own `expect` has no such assertion.
    """

    def __init__(self, read, *arguments, **options):
        self._read, self._last = partial(read, *arguments, **options), None

    def _comes_to(self, holds, *others):
        deadline = time.monotonic() + PATIENCE
        while True:
            self._last = self._read()
            if (held := bool(holds(self._last, *others))) or time.monotonic() > deadline:
                return held
            time.sleep(0.05)

    __bool__ = partialmethod(_comes_to, operator.truth)
    __contains__ = partialmethod(_comes_to, operator.contains)
    __eq__ = partialmethod(_comes_to, operator.eq)
    __ge__ = partialmethod(_comes_to, operator.ge)
    __gt__ = partialmethod(_comes_to, operator.gt)

    def __repr__(self):
        return repr(self._last)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def left_to_right(node, skip=None):
    """The visible words, line by line and from the left, except those inside `skip`."""
    lines, bottom = [], float("-inf")
    words = [(boxes[0], word) for word, boxes in node.evaluate(_WORDS, skip) if boxes]
    for box, word in sorted(words, key=lambda pair: pair[0]["top"]):
        if box["top"] + box["height"] / 2 > bottom:
            lines.append([])
            bottom = box["bottom"]
        lines[-1].append((box["left"], word))
    return [word for line in lines for _, word in sorted(line)]


def broken_words(nodes):
    """The words of these nodes that are drawn on more than one line."""
    words = nodes.evaluate_all(f"nodes => nodes.flatMap((node) => ({_WORDS})(node))")
    assert words
    return [word for word, boxes in words if len({box["top"] for box in boxes}) > 1]


def is_shown(node):
    """Whether all of a node's text comes to be on the screen, neither clipped nor covered."""
    return bool(soon(node.evaluate, _SHOWN))
