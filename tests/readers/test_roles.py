"""IDs, the join of files, and the columns that are no features."""

import numpy as np
import pandas as pd
import pytest

from fairviews import InputError, read
from fairviews.preprocessing.columns import fit_encoder

A = "id,x,sex\ns1,1,F\ns2,2,NA\ns3,3,None\n"
B = "id,y\ns4,40\ns3,30\ns1,10\n"


def values(views, name):
    return views.table(name).iloc[:, 0].fillna(-1).tolist()


def test_tables_are_joined_by_id_and_the_union_is_kept(write):
    views = read([write("a.csv", A), write("b.csv", B)], sensitive="sex")
    assert views.ids.tolist() == ["s1", "s2", "s3", "s4"]
    assert (values(views, "a"), values(views, "b")) == ([1, 2, 3, -1], [10, -1, 30, 40])
    assert views.columns("a").tolist() == ["x"]
    assert views.metadata["sex"].fillna("").tolist() == ["F", "NA", "None", ""]
    assert views.metadata.index.equals(views.ids)


def test_ids_come_back_as_typed(write):
    ids = ["007", "7", "2E3", "12345678901234567890", "NA", "=1+1", "<script>", " x"]
    text = "x,id\n" + "".join(f"{row},{id}\n" for row, id in enumerate(ids))
    assert read(write("a.csv", text)).ids.tolist() == ids


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("id,y\ns.1,1\ns2,1\n", "a.csv has the ID 's1' and b.csv has 's.1'"),
        ("id,y\nt1,1\nt2,2\nt3,3\n", "a.csv and b.csv share no ID.*'s1'.*'t1'"),
        ("id,y\ns1,1\ns1,2\n", "b.csv lists the ID 's1' twice"),
        ("id,y\ns1,1\n,2\n", "b.csv has no ID in row 2"),
        ("y\n0.5\n0.7\n", "a.csv has 3, b.csv has 2"),
        ("id,sex\ns1,M\n", "sex of row 's1' is 'F' in a.csv but 'M' in b.csv"),
        ("id,y\ns1,1\ns9,NA\n", "Row 's9' has no values"),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(write, other, message):
    with pytest.raises(InputError, match=message):
        read(write("a.csv", A), write("b.csv", other), sensitive="sex")


@pytest.mark.parametrize(
    ("one", "two", "spell"),
    [
        ("customer,x\n", "customer,y\n", str),
        ("customer,x\n", "client,y\n", "c{}".format),
        ("customer,x\n", "client,y\n", str),
        ("", "", "c{}".format),
        ("PatientID,x\n", "patient_id,y\n", str),
        (",x\n", ",y\n", str),
    ],
)
def test_a_shared_key_is_found_whatever_its_name(write, one, two, spell):
    rows = [f"{spell(row)},{row * 7 % 10}.5\n" for row in range(24)]
    views = read(write("a.csv", one + "".join(rows)), write("b.csv", two + "".join(rows[::-1])))
    assert views.ids.tolist() == [spell(row) for row in range(24)]
    assert values(views, "a") == values(views, "b")


def test_a_shared_key_need_not_come_first(write):
    rows = [f"{row}.5,c{row}\n" for row in range(6)]
    views = read(
        write("a.csv", "x,who\n" + "".join(rows)), write("b.csv", "y,who\n" + "".join(rows[::-1]))
    )
    assert values(views, "a") == values(views, "b")


@pytest.mark.parametrize("n_rows", [6, 40])
def test_counts_and_ranks_under_the_same_names_are_no_key(write, n_rows):
    rng = np.random.default_rng(0)
    for draw in (lambda: rng.integers(0, 200, (n_rows, 3)), lambda: rng.random((40, 3)).argsort(0)):
        tables = [pd.DataFrame(draw()).add_prefix("x").to_csv(index=False) for _ in "ab"]
        assert not read(map(write, ("a.csv", "b.csv"), tables, strict=True)).has_ids


def test_a_key_with_many_repeats_is_refused_and_not_passed_over(write):
    with pytest.raises(InputError, match="'s1' twice"):
        read(write("a.csv", "sample,x\ns1,1\ns1,2\n"), write("b.csv", "sample,y\ns1,1\ns2,2\n"))


def test_the_id_column_can_be_named_or_denied(write):
    path = write("a.csv", "id,code,x\n1,p,0.5\n1,q,0.7\n")
    assert read(path, id="code").ids.tolist() == ["p", "q"]
    assert not read(path, id=False).has_ids
    with pytest.raises(InputError, match="has no ID column 'key'"):
        read(path, id="key")
    with pytest.raises(InputError, match=r"b.csv has no ID column 'code'"):
        read(path, write("b.csv", "y\n0.5\n0.7\n"), id="code")


def test_without_ids_rows_go_by_position_and_an_empty_one_holds_its_place(write):
    views = read(write("a.csv", "x,z\n1,5\n,\n3,5\n,\n"), write("b.csv", "y,z\n4,6\n5,6\n6,6\n,\n"))
    assert (views.has_ids, values(views, "a"), values(views, "b")) == (False, [1, -1, 3], [4, 5, 6])
    assert "by position" in views.notes[-1]


def test_row_numbers_of_tables_of_unequal_length_are_no_ids(write):
    with pytest.raises(InputError, match="by position"):
        read(write("a.csv", ",x\n0,5\n1,6\n2,7\n"), write("b.csv", ",y\n0,5\n1,6\n"))


def test_a_table_without_ids_cannot_follow_two_orders(write):
    other = write("b.csv", "id,y\ns3,1\ns2,1\ns1,2\n")
    with pytest.raises(InputError, match=r"c.csv has no ID column"):
        read(write("a.csv", A), other, write("c.csv", "z\n0.1\n0.2\n0.3\n"))


@pytest.mark.parametrize("corner", ["gene\t", "\t", ""])
def test_samples_as_columns_are_recognised_by_another_files_ids(write, corner):
    genes = write("g.txt", f"{corner}s3\ts1\ts2\nTP53\t3\t1\t2\nEGFR\t6\t4\t5\n")
    views = read(genes, metadata=write("a.csv", A))
    assert views.ids.tolist() == ["s3", "s1", "s2"]
    assert views.observed("g").to_dict("list") == {"TP53": [3, 1, 2], "EGFR": [6, 4, 5]}
    assert views.metadata["sex"].tolist() == ["None", "F", "NA"]
    assert "samples as columns" in views.notes[0]


def test_transpose_drops_annotation_columns_and_spares_an_upright_table(write):
    text = "Symbol,Entrez_Gene_Id,Antibody,s1,s2\nAKT,207,akt-1,1,2\nAKT,207,akt-2,3,NA\n"
    views = read(write("p.csv", text), write("a.csv", A), transpose=True)
    assert views.columns("p").tolist() == ["akt-1", "akt-2"]
    assert (values(views, "p"), values(views, "a")) == ([1, 2, -1], [1, 2, 3])
    with pytest.raises(InputError, match=r"--transpose.*--no-id"):
        read(write("p.csv", text))
    assert len(read(write("p.csv", text), id=False)) == 2


def test_a_models_features_in_the_first_column_turn_a_table(write):
    views = read(write("g.txt", "\ts1\nTP53\t3\nEGFR\t6\n"), features=["EGFR", "TP53"])
    assert views.table("g").to_dict("index") == {"s1": {"TP53": 3, "EGFR": 6}}


@pytest.mark.parametrize("header", ["x1,x2,x3", "id,1,2", "id,5,7"])
def test_numbered_columns_are_not_taken_for_numbered_rows(write, header):
    rows = "".join(f"{row},0.5,{row}.5\n" for row in range(1, 9))
    views = read(write("a.csv", f"{header}\n{rows}"), write("b.csv", "id,y,z\n" + rows))
    assert len(views) == 8


def test_two_files_with_the_same_header_and_no_shared_id_suggest_transposing(write):
    paths = [write(f"{n}.csv", f",s1,s2\n{n}1,1,2\n{n}2,3,4\n{n}3,5,6\n") for n in "ab"]
    with pytest.raises(InputError, match="--transpose"):
        read(paths)
    assert read(paths, transpose=True).ids.tolist() == ["s1", "s2"]


def test_metadata_adds_no_rows_and_is_no_feature_anywhere(write):
    described = write("m.csv", "id,sex,site\nS2,NA,01\ns1,F,02\ns9,M,03\n")
    views = read(write("a.csv", A), metadata=described)
    assert (len(views), views.columns("a").tolist()) == (3, ["x"])
    assert views.metadata["site"].fillna("").tolist() == ["02", "01", ""]


def test_a_sensitive_column_is_no_feature_under_another_case_or_twice(write):
    other = write("b.csv", "id,SEX,y,sex,sex\ns1,1,5,F,F\ns2,2,6,,\n")
    assert read(write("a.csv", A), other, sensitive="sex").columns("b").tolist() == ["y"]


def test_a_misspelled_column_is_refused_with_the_nearest_name(write):
    with pytest.raises(InputError, match="Did you mean 'sex'"):
        read(write("a.csv", A), sensitive="sexe")


def test_patterns_split_a_wide_table(write):
    path = write("w.csv", "id,r_1,r_2,p[1],age,tmp_a,y\ns1,1,2,3,4,5,a\ns2,,,6,7,8,b\n")
    views = read(path, views={"rna": "r_*", "rest": "p[1], age"}, ignore="tmp_*", labels="y")
    assert [views.columns(name).tolist() for name in views.names] == [
        ["r_1", "r_2"],
        ["p[1]", "age"],
    ]
    assert views.present.tolist() == [[True, True], [False, True]]
    with pytest.raises(InputError, match="matches no feature column"):
        read(path, views={"rna": "q*"})
    with pytest.raises(InputError, match="'r_1' matches the patterns of both"):
        read(path, views={"rna": "r_*", "ones": "*_1"})


def test_blank_cells_keep_a_view_and_a_row_of_markers_loses_it(write):
    path = write("a.csv", "id,x,kind\ns1,,red\ns2,NA,NA\ns3,3,?\ns4,-,-\n")
    views = read(path, drop_empty_rows=True)
    assert views.ids.tolist() == ["s1", "s3"]
    assert views.notes[-1].endswith("IDs: s2, s4.")


def test_a_file_with_no_rows_is_a_view_that_no_row_has(write):
    views = read(write("a.csv", A), write("b.csv", "id,y"))
    assert views.present.sum(axis=0).tolist() == [3, 0]


def test_files_of_one_name_are_told_apart_by_their_folders(write):
    assert read(write("a/t.csv", A), write("b/t.csv", B)).names == ("a_t", "b_t")


def test_a_missing_or_repeated_file_is_refused(write, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read(tmp_path / "a.csv")
    with pytest.raises(InputError, match="given twice"):
        read(write("a.csv", A), tmp_path / "a.csv")


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_file_of_one_row_is_encoded_as_it_is_among_many(tmp_path, style):
    table = pd.DataFrame(
        {
            "store_id": ["north", "south"] * 12,
            "code": ["01", "2.50", "A3", "None"] * 6,
            "region": ["NA", "EU", "AS"] * 8,
            "day": [f"{day:02}/01/2024" for day in range(5, 29)],
            "x": [np.nan, *np.arange(23) / 4],
        }
    )
    table.to_csv(tmp_path / "t.csv", index=False, **style)
    whole = read(tmp_path / "t.csv")
    encoder = fit_encoder("t", whole.observed("t"), whole.ids)
    assert encoder.width == 11
    for row, expected in enumerate(encoder.encode(whole.observed("t"), whole.ids)):
        table[row : row + 1].to_csv(tmp_path / "t.csv", index=False, **style)
        one = read(tmp_path / "t.csv", features=encoder.columns)
        np.testing.assert_array_equal(encoder.encode(one.observed("t"), one.ids)[0], expected)
