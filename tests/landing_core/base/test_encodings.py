import pytest

from landing_core.base.encodings import codec_for, country_of, decode


@pytest.mark.parametrize(
    ("sender", "timezone", "country"),
    [
        ("ops@sample.example.CZ", "Europe/London", "cz"),
        ("ops@haulier.example", "Europe/Prague", "cz"),
        ("ops@sample.example.io", "Europe/Warsaw", "pl"),
        (None, "Asia/Tokyo", "jp"),
        ("ops@sample.рф", "UTC", "uk"),
        ("", "", "uk"),
    ],
)
def test_the_country_is_the_senders_else_the_time_zones(sender, timezone, country):
    assert country_of(sender, timezone) == country


@pytest.mark.parametrize(
    ("text", "encoding", "country"),
    [
        ("Děčín", "cp1250", "cz"),
        ("Łódź", "cp1250", "pl"),
        ("Genève", "cp1252", "uk"),
        ("Iğdır", "cp1254", "tr"),
        ("Москва", "cp1251", "ru"),
        ("กรุงเทพมหานคร", "cp874", "th"),
        ("東京①", "cp932", "jp"),
        ("Děčín", "utf-8", "uk"),
    ],
)
def test_one_word_is_enough_with_the_right_country(text, encoding, country):
    assert decode(f"Depot {text} 1".encode(encoding), country=country) == f"Depot {text} 1"


def test_a_label_means_what_it_does_to_a_browser():
    labels = [" Latin1", "ks_c_5601-1987", "GB2312", "utf8", "unknown-8bit", "iso-2022-kr", "base64", "\ud800"]
    assert list(map(codec_for, labels)) == ["cp1252", "cp949", "gb18030", "utf-8", None, None, None, None]
    assert decode(b"\x80", "iso-8859-1") == "€"
    assert decode("Köln".encode(), "unknown-8bit") == "Köln"
