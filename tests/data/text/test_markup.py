import pytest

from tests.data.text.cutting import cut, seen


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<p>Ask <a href="/x?a=1&amp;b">Ida <B>Moe</B></a>.</p>', "Ask Ida Moe ."),
        ("<em>Nor</em>way and <b>Dr</b>. Moe<wbr/>n's", "Norway and Dr. Moen 's"),
        ("<span>Ida</span><span>Moe</span><o:p></o:p>", "Ida Moe"),
        ("Malm&ouml;, AT&amp;T, O&#39;Hare&nbsp;&#x41;ir", "Malmö , AT&T , O'Hare Air"),
        ("&ldquo;Go.&rdquo; Ida left.", '" Go . " | Ida left .'),
        ("<h1>News</h1><ul><li>Ida Moe<li>per lund</ul>", "News | Ida Moe | per lund"),
        ("<td>Oslo</td><td>Bergen</td>Ida Moe<br />Per Lund", "Oslo | Bergen | Ida Moe | Per Lund"),
        ("<!DOCTYPE html><!-- note -->Oslo", "Oslo"),
        ("In Oslo.<sup>3</sup> Ida left.", "In Oslo . 3 | Ida left ."),
        ("&lt;b&gt; &amp;amp;", "< b > & amp ;"),
        ("<style>p > a {}</style>Oslo<SCRIPT a>if (A<b) f('<p>')</script >", "Oslo"),
        ("<!-- <p>Old - name</p> -->Oslo<!-- a > b -->", "Oslo"),
        ('<td nowrap><a title="a > b">Oslo</a>', "Oslo"),
        ('<x-card id="a">Oslo</x-card><svg><path d="M0"/></svg>', "Oslo"),
        ("<p>By\n  Ida\r\n  <i>Moe</i> of\nNew\nYork</p>", "By Ida Moe of New York"),
        ("<p>Ida Moe<br>\nPer Lund\n\nEva</p>", "Ida Moe | Per Lund | Eva"),
        ("<p>Ida&#8233;Per\nLund</p>", "Ida | Per Lund"),
        ("<pre>Ida Moe\nPer Lund</pre>", "Ida Moe | Per Lund"),
        ("<p>A</p>\nIda Moe\nPer Lund\n<p>B</p>", "A | Ida Moe | Per Lund | B"),
    ],
)
def test_a_model_sees_html_as_its_text(html, expected):
    assert seen(html) == expected


@pytest.mark.parametrize(
    "text", ["<a@example.org>", "<Table Mountain>", "<Ida>", "if a <b and c> d", "R&D; &nope;"]
)
def test_what_only_looks_like_markup_is_kept(text):
    assert seen(text).replace(" ", "") == text.replace(" ", "")


def test_tokens_are_the_callers_own_characters_without_the_tags_around_them():
    assert cut("<b>Malm&ouml;</b>, <i>N</i>orway") == "Malm&ouml; , N</i>orway"
