"""How the saved results here were made. They stand for users' old files: once released, never remake them."""

from pathlib import Path

import difkit

folder = Path(__file__).parent
data = difkit.simulate(items=8, group_size=500, dif="uniform,count=1,shift=1", seed=1).responses
difkit.analyze(data, group="group", reference="reference", cut_score=4).save(folder / "analysis-v1.json")
difkit.screen(data, group="group").save(folder / "screening-v1.json")
spec = {"data": {"items": 10, "group_size": 200}, "factors": {"gap": [0, 1]}, "record": {"tests": ["mh"]}}
difkit.study(spec, replications=10, workers=1).save(folder / "study-v1.json")
difkit.power(shift=0.5, group_size=200, replications=20).save(folder / "power-v1.json")

# Two analyses whose decisions version 1 left to be inferred.
leaning = difkit.simulate(items=6, group_size=1500, dif="uniform,count=3,shift=2", seed=1).responses
difkit.analyze(leaning, group="group", adjust="holm").save(folder / "typical-half-v1.json")
outside = data.with_columns(ability=data.select("^Q.*$").sum_horizontal())
difkit.analyze(outside, group="group", items="Q*", match="ability").save(folder / "outside-score-v1.json")
# reported-by-0.1.0.json holds what that release's report said of the three analyses.
