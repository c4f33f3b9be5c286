"""The benchmark's Rota side still works. No figure is judged here."""

from tests.bench import report
from tests.bench.stage import Stage
from tests.bench.systems import rota


def test_a_stage_syncs_a_new_device_and_passes_edits(tmp_path):
    row = report.Row("Edit", "ms", report.Beats(2))
    with Stage(rota, tmp_path, routines=3) as stage:
        stage.write_history(2)
        stage.new_device()
        assert stage.connect(stage.reader).keys() == {"synced", "read"}
        stage.reader.ask("disconnect")
        stage.stay()
        delays, _ = stage.pass_edits(3)

    assert len(delays) == 3
    assert "not compared" in report.markdown([row.add(delays[0])])
