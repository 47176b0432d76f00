import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

import sddist
from sddist import pipeline
from sddist.cli.main import main
from sddist.output import maps
from tests.output import results
from tests.output.results import shapes_of, squares


def corners(outline):
    return np.array(re.findall(r"-?\d+", outline), float).reshape(-1, 2).cumsum(0)


def area(outline):
    x, y = corners(outline).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def matched(*given, **options):
    return shapes_of(*given, **options)["location"].fillna("-").tolist()


def with_geometry(geometry):
    return {"type": "Feature", "id": "a", "properties": None, "geometry": geometry}


def test_the_property_that_matches_most_locations_is_the_key():
    document = squares([1001, 1003.0, 1005], key="fips")
    for feature, state in zip(document["features"], ("01001", "x", "y"), strict=True):
        feature["properties"]["other"] = state
    assert matched(document, ["01001", "01003"]) == ["01001", "01003", "-"]
    assert matched(document, ["01001", "01003"], map_key="other") == ["01001", "-", "-"]


def test_names_match_however_they_are_spelled_but_never_by_a_guess():
    document = squares(["ST MARYS", "Dona Ana", "Washington", "1"])
    names = ["St. Mary's", "Doña Ana", "Washington", "Washington"]
    assert matched(document, list("abcd"), names) == ["a", "b", "-", "-"]
    assert matched(squares(["1", "01", "001"]), ["01", "1"]) == ["1", "01", "-"]


def with_row_numbers(wards):
    document = squares(wards, key="WARD")
    for row, feature in enumerate(document["features"], 1):
        feature["properties"] = {"OBJECTID": row, **feature["properties"]}
    return document


@pytest.mark.parametrize(
    "wards",
    [[3, 1, 2, 5, 4], [3, 3, 1, 2, 5, 4], [3, 1, 2, 5, 9]],
    ids=["a tie", "a ward in two parts", "a ward that is missing"],
)
def test_properties_that_match_alike_and_disagree_need_a_choice(wards):
    with pytest.raises(sddist.InputError, match="--map-key OBJECTID or --map-key WARD"):
        matched(with_row_numbers(wards), list("12345"))
    expected = [str(ward) if ward <= 5 else "-" for ward in wards]
    assert matched(with_row_numbers(wards), list("12345"), map_key="WARD") == expected


def test_properties_that_agree_need_none():
    assert matched(with_row_numbers([1, 2, 3]), list("123")) == list("123")


def test_a_tract_keeps_the_zeros_after_its_point():
    assert matched(squares([101.1, "0102.00"]), ["101.01", "102"]) == ["-", "102"]
    assert matched(squares([101.1, 101.01]), ["101.01", "101.10"]) == ["101.10", "101.01"]
    assert matched(squares(["1.1", "1.10"]), ["1.1"]) == ["1.1", "-"]


def test_the_work_follows_the_properties_that_exist(monkeypatch):
    document = squares([str(number) for number in range(500)])
    for number, feature in enumerate(document["features"]):
        feature["properties"][f"own {number}"] = "x"
    looked_up, loose = [], maps._loose
    monkeypatch.setattr(maps, "_loose", lambda label: looked_up.append(label) or loose(label))
    assert matched(document, ["0", "1"])[:3] == ["0", "1", "-"]
    assert len(looked_up) < 3 * 1000


def test_areas_are_true_and_north_is_up():
    shapes = shapes_of(squares([str(number) for number in range(3600)]), ["0", "3599"])
    south, north = shapes["outline"].iloc[[0, -1]]
    on_the_sphere = (np.sin(np.radians(60)) - np.sin(np.radians(59))) / np.sin(np.radians(1))
    assert area(north) / area(south) == pytest.approx(on_the_sphere, rel=0.03)
    assert corners(north)[0, 1] < corners(south)[0, 1]


def test_the_date_line_cuts_nothing():
    document = squares(["a"], west=179)
    document["features"] += squares(["b"], west=-180)["features"]
    west, east = (corners(outline) for outline in shapes_of(document, ["a", "b"])["outline"])
    assert west[1] == pytest.approx(east[0], abs=1)
    assert west[0, 0] < west[1, 0] < east[1, 0]


def test_points_collections_and_a_byte_order_mark_are_read():
    point = {"type": "Point", "coordinates": [3, 4, 100]}
    both = {
        "type": "GeometryCollection",
        "geometries": [point, squares("a")["features"][0]["geometry"]],
    }
    content = json.dumps(with_geometry(both)).encode("utf-8-sig")
    assert shapes_of(content, ["a"])["outline"].item().count("M") == 2


@pytest.mark.parametrize(
    ("document", "options", "message"),
    [
        (b"PK\x03\x04\xff", {}, "is not GeoJSON"),
        ([1, 2], {}, "is not GeoJSON"),
        ({"type": "Topology", "objects": {}}, {}, "is not GeoJSON"),
        (with_geometry({"type": "Polygon", "coordinates": [[1, 2]]}), {}, "is not GeoJSON"),
        (with_geometry(None), {}, "no polygon or point"),
        (squares("a", west=500_000), {}, "not in degrees"),
        (with_geometry({"type": "Point", "coordinates": [40, -100]}), {}, "not in degrees"),
        (with_geometry({"type": "Point", "coordinates": [10**400, 0]}), {}, "not in degrees"),
        (with_geometry({"type": "Point", "coordinates": [np.inf, 0]}), {}, "not in degrees"),
        (squares("z", key="\x1b[2J"), {}, r"has '\\x1b\[2J': 'z'"),
        (squares("z"), {}, "matches no location. The first location is 'a'.* has 'name': 'z'"),
        (squares("a"), {"map_key": "Name"}, "no property 'Name'"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(document, options, message):
    with pytest.raises(sddist.InputError, match=message):
        shapes_of(document, ["a"], **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "other.geojson"}, "matches no location"),
        ({"map": "absent.geojson"}, "cannot be read"),
        ({"map_key": "name"}, "Give --map too"),
    ],
)
def test_it_is_refused_before_any_fitting(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "Stages", None)
    (tmp_path / "other.geojson").write_text(json.dumps(squares(["elsewhere"])))
    with pytest.raises(sddist.InputError, match=message):
        sddist.rank(results.table(), **results.ROLES, **options)


def test_a_job_finds_its_map_beside_it_and_the_result_keeps_the_shapes(tmp_path):
    results.table().to_parquet(tmp_path / "rows.parquet")
    (tmp_path / "places.geojson").write_text(json.dumps(squares(["Évora"])))
    keys = {"input": "rows.parquet", "out": "out", "map": "places.geojson"}
    lines = (f"{k} = {v!r}\n" for k, v in (keys | results.ROLES | results.QUICK).items())
    (tmp_path / "job.toml").write_text("".join(lines))

    done = CliRunner().invoke(main, ["run", str(tmp_path / "job.toml")])
    assert done.exit_code == 0, done.output
    assert sddist.load(tmp_path / "out").shapes["location"].tolist() == ["Évora"]
