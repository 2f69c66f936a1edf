"""The rules for identifiers. In each example, {TYPE:...} marks what is to be found."""

import re

import pytest

from chaintag.runtime.identifiers import find_identifiers
from chaintag.runtime.identifiers.labels import labelled_values

EXAMPLES = """
Write to {EMAIL:Ida.O'Neil+x@mail.example.co.uk}, or '{EMAIL:zoë@example.org}'.
Try {EMAIL:ida [at] example [dot] org} or {EMAIL:ida at example dot org}, and look at example.
See {URL:https://example.org/a_(b)?c=1}. (Or {URL:www.example.org/x}), {URL:example.com/in/ida}.
From {IP:203.0.113.7}:8080 and {IP:2001:db8::7334}, device {ID:3c:22:fb:01:9a:7e}.
Ring {PHONE:+44 (0)20 7946 0958}, {PHONE:(415) 555-0132 x12} or {PHONE:06.12.34.56.78}.
Ring {PHONE:415-555-¶0132} or {PHONE:4155550132}; fax: {PHONE:55501}.
Cards {CARD:4111 1111 1111 1111}, {CARD:378282246310005} and {CARD:4111 1111 1111¶1111}.
With a slip: {CARD:4111-1111-1111-1112} and {IBAN:GB83 WEST 1234 5698 7654 32}.
Pay {IBAN:BE68 5390 0754 7034} from {IBAN:gb82west12345698765432} soon.
SSN {ID:078-05-1120}, or just {ID:078-05-1120}, ending in {ID:1120}.
MRN: {ID:4432}, chart {ID:12-03-45}, policy no. {ID:88-1204}, record #{ID:2019-2044}.
Her plan, {ID:W2210984}, and Medicare {ID:1EG4-TE5-MK73}; member ID {ID:XJH 448 201 993}.
The MRN of the patient was noted to be {ID:76543}; policy {ID:ABC-XYZ-12}; see {URL:EXAMPLE.ORG}
Pull MRNs {ID:1044}, {ID:1058} and {ID:2091}; FIN {ID:0041}; s/n {ID:2093}; HRN {ID:22 81 07}.
Her account number changed from {ID:4412} to {ID:4498}, and {ID:61204} is new, as is {ID:V0091}.
Identifier {ID:4TT2 QW1 RP09}. UDI {ID:(01)00643169007222(21)BQ41}. Unit No: {ID:1-22-84}
Member ID: {ID:QXZRTA}¶Plan: {ID:BX-221}¶Plan: continue; WBC 12400, CA-125, on port 51223
GET /users/{ID:lena.fischer}/a /users/login Bearer {ID:eyJhbGciOi.eyJz.Sfl} {URL:ida-pc.local}
At {ADDRESS:the corner of Elm and 5th}, or {ADDRESS:Pine Street & Harbor Ave}, a corner of the room.
{ADDRESS:the corner of elm st and maple ave} is far, and the junction of the ileum and cecum is not
The ID band read {ID:8812} rather than {ID:8821}; enc={ID:77-412}; range 50-100, plan {ID:C-88}.
Cigna, ID {ID:U44 120 98}, and vehicle registration {ID:AB12 CDE}. Give vitamin B12.
Her hospital number is {ID:RX 220 418}; plan code: {ID:654}; exit code 404; RX {ID:44120}
GET /a?page=2&token={ID:abcDEF}
Card last four {CARD:0093}; stage T2N0M0; mail to {ADDRESS:K1A0B1}
It printed {ID:sk_test_51H8abcd3FGH12ijkl} and {ID:QQQQZZZZ7XXXXQQQQ}. In 2019 Wall Street fell.
NI number {ID:QQ 12 34 56 C}. NHS no {ID:943 476 5919}. accountId={ID:55123}
Login: {ID:iroth} as {ID:@ida.roth} in /home/{ID:iroth}/x, user={ID:lchen} password={ID:hunter2}
Accepted publickey for {ID:mgarcia} from {IP:198.51.100.23} port 22
I live at {ADDRESS:14 Maple Street, Apt 3B, Springfield, IL 62704}. Please write.
{ADDRESS:Flat 4, 27 Wellington Road¶Leeds¶LS6 1AB}¶Tel: {PHONE:0113 496 0000}
Go to {ADDRESS:Hauptstraße 12, 10115 Berlin} and to {ADDRESS:9 rue Cler, 75007 Paris} in 2019.
It is {ADDRESS:Calle Mayor 4, Madrid}. Or {ADDRESS:P.O. Box 12, Reno, NV 89501-1234}.
im at {ADDRESS:221b baker street} and my zip code is {ADDRESS:02127}
On 2025-03-01T10:00:09Z, 03/14/1958 or 14-Mar-2020, from 1990-1995 and in 2018 2019 2020.
BP 152/88, platelets 250,000, INR 2.0-3.0, 100000 IU, $1250000, pi 3.14159265, v2.14.3.
A 67-year-old with COVID-19 and HbA1c 8.2% in the mid-1990s; member since 2019; plan: 500 mg.
We drove 40 miles down the road, 3 of them at night. See main.py, std::vector and @media.
"""
MARK = re.compile(r"\{([A-Z]+):([^}]*)\}")


@pytest.mark.parametrize("example", EXAMPLES.strip().splitlines())
def test_just_what_is_marked_is_found(example):
    example = example.replace("¶", "\n")
    text = MARK.sub(r"\2", example)
    assert [(kind, text[a:b]) for a, b, kind in find_identifiers(text)] == MARK.findall(example)


@pytest.mark.parametrize(
    ("field", "text", "kind"),
    [
        ("patientId", "4471", "ID"),
        ("Home phone", "55501", "PHONE"),
        ("billing.postal_code", "0150", "ADDRESS"),
        ("street", "Old Mill", "ADDRESS"),
        ("user_name", "blue fox", "ID"),
        ("identifier.value", "4471", "ID"),
        ("Plan", "BX-221", "ID"),
        ("geo.lat", "42.36012", "ADDRESS"),
        ("ticket_id", "4471", None),
        ("amount", "55501", None),
    ],
)
def test_a_fields_name_says_what_its_value_is(field, text, kind):
    found = find_identifiers(text, values=labelled_values(text, [field]))
    assert found == ([(0, len(text), kind)] if kind else [])


def test_the_titles_of_a_table_in_a_text_do_too():
    text = "| Item | Badge |\n|---|---|\n| 4471 | 4472 |\n\nMRN\t4473\n"
    assert [text[a:b] for a, b, _ in find_identifiers(text)] == ["4472", "4473"]


def test_one_type_is_not_found_inside_another_unless_that_is_a_url():
    text = "GB82 WEST 1234 5698 7654 32 https://example.org/?to=ida@example.org"
    assert [text[a:b] for a, b, _ in find_identifiers(text, ["PHONE", "EMAIL"])] == [text[-15:]]
