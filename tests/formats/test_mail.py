"""Wrapped mail: which lines are joined, and which stay as they are."""

import pytest

from tests.support.documents import always, passage_texts, through

BODY = "Thank you for the letter that you sent us last week. We have passed it to\nAnna, who will answer it."


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "I have read\n  the letter.",
        "I have read the letter from\nAnna.",
        "Ich habe den\nBrief gelesen.",
        "When I left,\nthe door was open.",
        "Hello is what she said to\nthe man.",
        "我有两只\n猫。",
        "The guide to the garden and its tools is at\nhttps://example.org/a-very-long-address/of-the-guide for you.",
    ],
)
@pytest.mark.parametrize("marks", ["", "> ", ">> ", "> > "])
def test_a_wrapped_paragraph_is_read_whole(text, marks):
    quoted = marks + text.replace("\n", f"\r\n{marks}")
    assert passage_texts(quoted, "wrapped") == [" ".join(text.split())]


@pytest.mark.parametrize(
    "lines",
    [
        ["Best regards,", "Anna Berg", "Head of Sales and Marketing", "Acme Ltd."],
        ["Anna Berg", "12 High Street,", "London N1 9GU", "anna@example.org", "+44 20 7946 0000", "fax: 0001"],
        ["Sehr geehrter Herr Dr. Berg,", "vielen Dank."],
        ["Dear Mr. and Mrs. Berg,", "Thank you."],
        ["thanks,", "anna"],
        ["From: Anna Berg <anna@example.org>, on behalf of the whole team of the garden", "Subject: The door"],
        ["王小明", "北京市海淀区"],
    ],
)
@pytest.mark.parametrize("body", ["", f"{BODY}\n\n"])
def test_a_greeting_a_signature_or_an_address_keeps_its_lines(lines, body):
    worded = [line for line in lines if any(map(str.isalpha, line))]
    assert passage_texts(body + "\n".join(lines), "wrapped")[bool(body) :] == worded


def test_a_mail_needs_no_blank_lines():
    mail = "Anna,\nthank you for the letter that you sent us last week, which we have now\nread.\nBob\n-- \nacme\nrome"
    assert [text[-5:] for text in passage_texts(mail, "wrapped")] == ["Anna,", "read.", "Bob", "acme", "rome"]


def test_each_depth_of_quotation_is_a_paragraph_and_gets_its_marks_back():
    mail = "Ann wrote:\n> one two\n> three\n>\n> - four\n> - five\n>> six seven\n>> eight\nnine\n"
    passages = ["Ann wrote:", "one two three", "- four", "- five", "six seven eight", "nine"]
    assert passage_texts(mail, "wrapped") == passages
    assert through("> > one two\n> > three four\n", "wrapped", always("aa bb cc dd")) == "> > aa bb\n> > cc dd\n"
