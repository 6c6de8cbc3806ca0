"""A user's names for topics, from one run to the next."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from diatom import DiatomError, storage
from diatom.report.topic_names import TopicNames

WORDS = {
    "Space": ["rocket", "planet", "alien"],
    "West": ["horse", "sheriff", "saloon"],
    "Sea": ["whale", "ship", "sailor"],
}


def run(folder, *themes, **given):
    """What 04_topics does with a fit that has these topics, in this order."""
    topics = pd.DataFrame(
        {
            "topic": [f"plot_{at + 1}" for at in range(len(themes))],
            "name": themes,
            "words": [WORDS[theme] for theme in themes],
            "prevalence": 0.000012,
            "stability": float("nan"),
            "typical_sentence": '- A café; "so", 好 😀',
        }
    )
    own = TopicNames(folder)
    own.give(topics, given)
    topics["name"], unused = own.apply(topics)
    own.write(topics)
    assert pd.read_csv(folder / "topics.csv")["name"].tolist() == topics["name"].tolist()
    return topics["name"].tolist(), unused


def edit(folder, change, **options):
    table = pd.read_csv(folder / "topics.csv")
    change(table).to_csv(folder / "topics.csv", index=False, **options)


def renamed(old, new):
    return lambda table: table.replace({"name": {old: new}})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n", "float_format": "%.2E"},
        {"encoding": "cp1252", "errors": "replace", "sep": ";", "decimal": ","},
        {"encoding": "utf-16", "sep": "\t"},
    ],
)
def test_an_edited_name_carries_over_however_the_file_was_saved(tmp_path, options):
    run(tmp_path, "Space", "West")
    edit(tmp_path, lambda table: renamed("West", "Far-West, été")(table)[::-1], **options)
    assert run(tmp_path, "Space", "West") == (["Space", "Far-West, été"], [])
    assert run(tmp_path, "West", "Sea") == (["Far-West, été", "Sea"], [])


def test_a_name_waits_for_its_topic_and_can_be_changed_or_cleared(tmp_path):
    run(tmp_path, "Space", "West")
    edit(tmp_path, renamed("West", "Cowbys"))
    assert run(tmp_path, "Space", "Sea") == (["Space", "Sea"], ["Cowbys"])
    assert run(tmp_path, "West") == (["Cowbys"], [])
    edit(tmp_path, renamed("Cowbys", "Cowboys"))
    assert run(tmp_path, "Sea") == (["Sea"], ["Cowboys"])
    run(tmp_path, "West")
    edit(tmp_path, renamed("Cowboys", ""))
    assert run(tmp_path, "West") == (["West"], [])


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(notes=["mine", ""]),
        lambda table: table.assign(**{"": ["mine", ""]}),
        lambda table: table.assign(prevalence=0.5),
        lambda table: table.assign(stability=["mine", ""]),
        lambda table: table.assign(typical_sentence="Mine."),
        lambda table: table.drop(columns="words"),
        lambda table: table[:1],
        lambda table: pd.concat([table, table[:1]]),
        lambda table: pd.DataFrame({"mine": [1]}),
    ],
)
def test_any_other_edit_is_kept(tmp_path, change):
    run(tmp_path, "Space", "West")
    edit(tmp_path, change)
    before = (tmp_path / "topics.csv").read_bytes()
    with pytest.raises(DiatomError, match="will not be overwritten"):
        run(tmp_path, "Space", "West")
    assert (tmp_path / "topics.csv").read_bytes() == before


def test_an_edit_after_the_names_were_read_is_kept(tmp_path):
    run(tmp_path, "Space")
    edit(tmp_path, renamed("Space", "First"))
    own = TopicNames(tmp_path)
    edit(tmp_path, renamed("First", "Second"))
    with pytest.raises(DiatomError, match="has changed since"):
        own.write(pd.DataFrame({"topic": ["plot_1"]}))
    assert run(tmp_path, "Space") == (["Second"], [])


def test_a_name_given_by_number_stays_with_its_topic(tmp_path):
    assert run(tmp_path, "Space", "West", plot_2="Cowboys")[0] == ["Space", "Cowboys"]
    assert run(tmp_path, "Sea", "Space", "West", plot_2="Cowboys")[0] == ["Sea", "Space", "Cowboys"]
    assert run(tmp_path, "Space", "Sea", plot_2="Cowboys") == (["Space", "Sea"], ["Cowboys"])
    assert run(tmp_path, "West", plot_2="Cowboys") == (["Cowboys"], [])
    assert run(tmp_path, "West") == (["West"], [])


def test_a_new_number_means_the_topic_that_the_user_last_saw(tmp_path):
    run(tmp_path, "Space", "West")
    assert run(tmp_path, "West", "Sea", plot_2="Cowboys")[0] == ["Cowboys", "Sea"]


def test_the_later_of_an_option_and_an_edit_wins(tmp_path):
    run(tmp_path, "West", plot_1="Option")
    edit(tmp_path, renamed("Option", "Edit"))
    for _ in range(2):
        assert run(tmp_path, "West", plot_1="Option")[0] == ["Edit"]
    assert run(tmp_path, "West", plot_1="Another")[0] == ["Another"]


def test_stored_names_open(tmp_path):
    shutil.copy(Path(__file__).parent / "stored/topic-names-1.json", tmp_path / ".topic-names.json")
    storage.record(tmp_path, [".topic-names.json"])
    assert run(tmp_path, "West", "Space", plot_1="Stars")[0] == ["Cowboys", "Stars"]
