"""Each remedy that a screening offers gets past its refusal."""

import difkit
from difkit import screening

from remedies import assert_remedied, every_remedy_is_met


def test_every_remedy_leads_to_the_plain_screening():
    exam = difkit.simulate(items=16, group_size=100).responses
    plain = difkit.screen(exam, group="group")
    with every_remedy_is_met(screening):
        for options in ({"min_discrimination": 0.9}, {"assessment_subtest": "Q1,Q2"}):
            found = assert_remedied(exam, "screen", group="group", **options)
            assert found.items.equals(plain.items)
