"""Measures what a page shows, from where the browser has drawn it."""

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
    """Whether all of a node's text is on the screen now, neither clipped nor covered."""
    return node.evaluate(_SHOWN)
