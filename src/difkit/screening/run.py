"""The whole screening, in the order of Fidalgo, Alavi and Amirian (2014)."""

from collections.abc import Iterator

from difkit.data.responses import Responses
from difkit.disclosure.stragglers import without_stragglers
from difkit.screening import schemas
from difkit.screening.adaptive import is_adaptive
from difkit.screening.dimensionality import Hypotheses, dimensionality
from difkit.screening.discretion import STRAGGLERS, discreet
from difkit.screening.impact import impact
from difkit.screening.options import option_shares
from difkit.screening.passes import compared
from difkit.screening.record import Detect, Dimtest, ScreeningRecord
from difkit.screening.weak_items import reduced_statistics
from difkit.settings.screening import ScreenCommandSettings, ScreenSettings

NO_TOTAL = "Examinees answered different items, as in an adaptive test, so there is no common total score."


def screen_responses(
    responses: Responses, settings: ScreenSettings, source: tuple[str, ...] = ()
) -> ScreeningRecord:
    """Screen a test. Pass all its items: this applies `min_discrimination` itself.

    The item statistics describe the whole test. Reliability, impact and dimensionality describe what is
    left once the weak items are dropped.
    """
    everyone, responses = responses.n_examinees, without_stragglers(responses, everyone=True)
    stragglers = everyone - responses.n_examinees
    hypotheses = Hypotheses.named(settings, responses.items)
    adaptive, minimum = is_adaptive(responses), settings.min_discrimination
    reduced, whole, rest = reduced_statistics(responses, minimum, compared(responses), adaptive=adaptive)
    left = reduced.responses
    tested, measured, notes = (
        (Dimtest(reason=NO_TOTAL), Detect(reason=NO_TOTAL), ())
        if adaptive
        else dimensionality(left, rest, hypotheses, settings.seed)
    )
    shared = {name: value for name, value in settings if name in ScreenCommandSettings.model_fields}
    record = ScreeningRecord(
        alpha=rest.alpha,
        items=schemas.item_table(responses, whole, reduced.dropped, tested, measured),
        items_by_group=schemas.group_table(responses, whole),
        reliability=schemas.reliability_table(left, rest),
        impact=schemas.from_rows(impact(left, rest.offered, outside=adaptive), schemas.IMPACT),
        dimtest=tested,
        detect=measured,
        options=schemas.from_rows(option_shares(responses), schemas.OPTIONS) if responses.options else None,
        settings=ScreenCommandSettings.model_construct(**shared),
        source=source,
        n_examinees=responses.n_examinees,
        lowest_code=responses.lowest_code,
        missing=responses.missing,
        left_out=(*responses.left_out, *([(STRAGGLERS, stragglers)] if stragglers else [])),
        dropped=reduced.dropped,
        alpha_before=reduced.alpha_before,
        treatment=(*_treatment(responses, adaptive, rest.alpha), *notes),
        cautions=responses.cautions,
        notes=responses.notes,
    )
    return discreet(record, responses)


def _treatment(responses: Responses, adaptive: bool, alpha: float | None) -> Iterator[str]:
    """Yield what a reader must know of how these data were handled."""
    if adaptive:
        yield f"{NO_TOTAL} There is no alpha, and correlations and impact use the outside score."
        yield "Correlations run low where an item was given to a narrow range of ability."
    elif alpha is None:
        yield "There is no alpha, because the total score does not vary or nobody answered two items."
    if responses.field_test and not adaptive:
        yield "Field-test items are in no total. Their correlations are with the total of the scored items."
    if responses.forms:
        yield "Alpha is that of a booklet of average length. Groups are compared within each booklet."
    if responses.has_blanks and not adaptive:
        yield "Item statistics and alpha use every answer that was given. Impact uses prorated totals."
    if survey := responses.survey:
        yield f"Statistics are weighted, and the t test of impact is design-based ({survey.description})."
        if survey.clusters or survey.replicates:
            yield "Alpha has no interval, because Feldt's holds only for independent examinees."
