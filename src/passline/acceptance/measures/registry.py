"""The metrics that a clause can name."""

from passline.acceptance.measures import (
    alarms,
    average_precision,
    false_positives,
    false_rejects,
    localisation,
    miss_rate,
    precision,
    rate,
    recall,
)

METRICS = {
    metric.name: metric
    for metric in (
        recall.METRIC,
        precision.METRIC,
        false_positives.METRIC,
        false_rejects.METRIC,
        alarms.METRIC,
        average_precision.METRIC,
        average_precision.MEAN,
        miss_rate.METRIC,
        *localisation.METRICS,
        rate.METRIC,
    )
}
