"""One table, saved in many ways."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairviews import InputError, read
from fairviews.io.readers import parquet
from fairviews.io.readers.delimited import find_layout, read_batches

CLEAN = "id,size,city,cost\ns1,1.5,Zürich,1200.25\ns2,-2.25,Oslo,30\ns3,,Orléans,4.5\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")


def assert_clean(views):
    table = views.table(views.names[0])
    assert (views.ids.name, views.ids.tolist()) == ("id", ["s1", "s2", "s3"])
    assert table.columns.tolist() == ["size", "city", "cost"]
    np.testing.assert_array_equal(table["size"], [1.5, -2.25, np.nan])
    np.testing.assert_array_equal(table["cost"], [1200.25, 30, 4.5])
    assert table["city"].str.strip().tolist() == ["Zürich", "Oslo", "Orléans"]


SAVED = {
    "clean": CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "semicolons": SEMICOLONS,
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": COMMAS,
    "grouped by points": COMMAS.replace("1200", "1.200"),
    "grouped by spaces": COMMAS.replace("1200", "1\u00a0200"),
    "currency": CLEAN.replace("1200.25", '"$1,200.25"'),
    "minus sign": CLEAN.replace("-2.25", "−2.25"),
    "minus last": CLEAN.replace("-2.25", "2.25-"),
    "full-width digits": CLEAN.replace("30", "３０"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "title": "Costs of 2024\n\n" + CLEAN,
    "padded title": "Costs,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "title with commas": "Costs, by city, 2024\n" + CLEAN,
    "comments": "# one, two, three, four\n" + CLEAN + "# end\n",
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\ns2", "\n\n,,,\n  \ns2") + ",,,\n\n",
    "delimiter after each row": CLEAN.replace("\n", ",\n"),
    "delimiter after data rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.strip().replace("\n", "\n,"),
    "header one short": CLEAN.removeprefix("id,"),
    "unnamed row names": CLEAN.removeprefix("id"),
    "pandas index": "".join(
        f"{n},{r}\n" for n, r in zip(["", 0, 1, 2], CLEAN.split(), strict=True)
    ),
    "dashes for units": f"{HEADER}\n,-,,-\n{BODY}",
    "code fence": f"```csv\n{CLEAN}```\n",
    "header repeated": CLEAN.replace("s3", HEADER + "\ns3"),
    "totals": CLEAN + "Total,-0.75,,1234.75\n",
    **{
        f"blank {m}": CLEAN.replace(",,", f",{m},")
        for m in ("?", "NA", "n/a", "NaN", "#N/A", "#DIV/0!")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_gives_the_clean_result(write, way):
    assert_clean(read(write("t.csv", SAVED[way])))


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files(write, suffix, pack):
    views = read(write(f"t.csv.{suffix}", pack(COMMAS.encode("cp1252"))))
    assert_clean(views)
    assert views.names == ("t",)
    assert "Windows-1252, separated by semicolons, decimal commas" in views.notes[0]


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    assert_clean(read(tmp_path / "t.zip"))


def test_a_workbook_with_a_title_a_margin_and_a_sheet_of_remarks(write, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Made in May": ["by the lab"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        pd.read_csv(write("t.csv", CLEAN)).to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Costs of 2024"
    views = read(tmp_path / "t.xlsx")
    assert_clean(views)
    assert views.names == ("t",)
    assert "Notes is left out" in views.notes[-1]


def test_each_sheet_is_a_view(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"id": [1, 2], "x": [0.5, 1.5]}).to_excel(book, sheet_name="a", index=False)
        pd.DataFrame({"id": ["2", "3"], "y": [7, 8]}).to_excel(book, sheet_name="b", index=False)
    views = read(tmp_path / "t.xlsx")
    assert (views.names, views.ids.tolist()) == (("a", "b"), ["1", "2", "3"])
    assert read(tmp_path / "t.xlsx", ignore="a").names == ("b",)


@pytest.mark.parametrize("indexed", [False, True])
def test_parquet(write, tmp_path, indexed):
    table = pd.read_csv(write("t.csv", CLEAN))
    (table.set_index("id") if indexed else table).to_parquet(tmp_path / "t.parquet")
    assert_clean(read(tmp_path / "t.parquet"))


def test_parquet_keeps_its_types_and_its_index_of_any_name(tmp_path):
    table = pd.DataFrame(
        {"day": pd.to_datetime(["2024-01-01", None]), "ok": [True, False], "e": [[1, 2], [3, 4]]},
        index=pd.Index([70, 5], name="customer"),
    )
    table.to_parquet(tmp_path / "t.parquet")
    views = read(tmp_path / "t.parquet")
    assert (views.ids.name, views.ids.tolist()) == ("customer", ["70", "5"])
    assert [dtype.kind for dtype in views.observed("t").dtypes] == ["M", "b", "f", "f"]
    assert views.observed("t")["e_2"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "columns", "n_rows"),
    [
        ("1.5,2\n3,4.5\n", ["column_1", "column_2"], 2),
        ("1.5 2\n3 4.5\n", ["column_1", "column_2"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("0.5,7,2\n", ["column_1", "column_2", "column_3"], 1),
        ("My data\n1.5,2\n3,4.5\n", ["column_1", "column_2"], 2),
        ("1.5,,\n3,4.5,1\n2,2,2\n", ["column_1", "column_2", "column_3"], 3),
        ("red,tall\nblue,tall\nred,short\n", ["column_1", "column_2"], 3),
        ("colour,build\nblue,tall\nred,short\n", ["colour", "build"], 2),
        ("colour\nlight blue\nlight red\n", ["colour"], 2),
        ("body mass,x\n1,2\n3,4\n", ["body mass", "x"], 2),
        ("0,1,2\n0.5,0.1,3\n0.2,0.7,1\n", ["0", "1", "2"], 2),
        (",0,1\na,5,1\nb,2,7\n", ["0", "1"], 2),
        ("id,400.5,410.2\na,5,1\nb,2,7\n", ["400.5", "410.2"], 2),
        ("land,2019,2020\na,0.5,1\nb,2,7\n", ["land", "2019", "2020"], 2),
        ("x\n1,5\n2,25\n3\n", ["x"], 3),
        ("# a b\n1.5 2\n3 4\n", ["a", "b"], 2),
        ("My results\nx\n1\n2\n", ["x"], 2),
        ("Results\nid,sex\ns1,F\ns2,M\n", ["sex"], 2),
        ("sex\ns1,F\ns2,M\n", ["sex"], 2),
        ("id,smoker\ns1,smoker\ns2,not\n", ["smoker"], 2),
        ("id_1,0.5,7\nid_2,0.7,3\n", ["column_1", "column_2", "column_3"], 2),
        ("x,x,y\n1,2,3\n", ["x", "x (2)", "y"], 1),
    ],
)
def test_the_header_is_told_from_the_data(write, text, columns, n_rows):
    views = read(write("t.txt", text))
    assert (views.columns("t").tolist(), len(views)) == (columns, n_rows)


def test_a_doubtful_first_row_is_refused_until_it_is_declared(write):
    path = write("t.csv", "1.5,oops,0.25\n1,2,3\n4,5,6\n")
    with pytest.raises(InputError, match=r"--header.*--no-header"):
        read(path)
    assert (len(read(path, header=True)), len(read(path, header=False))) == (2, 3)


@pytest.mark.parametrize("text", ["a\tb\n1,234\t5\n950\t6\n", "a;b\n1.234;5\n950;6\n"])
def test_a_doubtful_mark_is_refused_until_it_is_declared(write, text):
    path = write("t.csv", text)
    with pytest.raises(InputError, match=r"'1.234'.*--decimal"):
        read(path)
    values = {read(path, decimal=mark).observed("t")["a"][0] for mark in ".,"}
    assert values == {1.234, 1234}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "t.csv is empty"),
        ("t.csv", CLEAN + "s4,1\n", "'s4,1' has 2 fields, not 4"),
        ("t.csv", CLEAN.replace("Oslo", "Oslo,Norway"), "'s2.*has 5 fields, not 4"),
        ("t.csv", "a,b,c,d\n1,2\n3,4\n5,6\n", "has 2 fields, not 4"),
        ("t.csv", 'x,y\n1,a\n2,b\n3,"c\n4,d\n5,e\n', "never closed"),
        ("t.csv", bytes(range(256)), "not text"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-20], "t.csv.gz cannot be read"),
        ("t.csv", "id,x,\n" + "s,1,\n" * 300 + "z,1,7\n", "column 3 has values, but no name"),
        ("t.csv", "id,x\n", "no rows"),
        ("t.json", "{}", "not read"),
        *((f"t.{kind}", "junk", f"t.{kind}") for kind in ("xlsx", "parquet", "mat", "npz", "h5mu")),
    ],
)
def test_a_broken_file_is_refused(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_batches_add_up_to_the_file(write):
    rows = "".join(f's{row};{row},5;"two\nlines"\n' for row in range(3000))
    path = write("t.csv", "A title\nid;x;note\n" + rows)
    batches = list(read_batches(path, find_layout(path), batch_bytes=10_000))
    assert len(batches) > 3
    assert pa.concat_tables(batches)["x"].to_pylist() == [f"{row},5" for row in range(3000)]


@pytest.mark.parametrize("partitioned", [False, True])
def test_parquet_batches_add_up_to_the_whole(tmp_path, partitioned):
    path = tmp_path / "t.parquet"
    table = pd.DataFrame({"x": np.arange(10.0), "site": list("aaaaabbbbb")})
    table.index = pd.RangeIndex(5, 15, name="key")
    table.to_parquet(
        path, partition_cols=["site"] if partitioned else None, index=partitioned or None
    )
    whole = pa.concat_tables(parquet.ParquetTable.open(path).batches(3))
    assert whole.to_pydict() == table.reset_index().to_dict("list")
    assert whole.to_pydict() == parquet.read_parquet(path, "t").table.to_pydict()


def test_a_first_row_with_one_stray_word_is_no_second_header(write):
    rows = "".join(f"p{n},{20 + n},{1.5 * n}\n" for n in range(1, 9))
    views = read(write("a.csv", f"id,age,income\np0,71,about 4\n{rows}"))
    assert list(views.ids) == [f"p{n}" for n in range(9)]
