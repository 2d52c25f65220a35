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
