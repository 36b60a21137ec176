"""The steps of a fit, in order. The estimator and the commands both take this path."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dcss import __version__, registry, settings
from dcss.choices import AUTO
from dcss.contracts import Context, Hierarchy, Plan
from dcss.earlier import Earlier, earlier_clusters
from dcss.features import Featurised, featurise
from dcss.inference import placement
from dcss.inference.answers import Answers
from dcss.inference.encoded import Encoded
from dcss.inference.model import Model, encoder_options
from dcss.inference.tree import Tree
from dcss.job import Job
from dcss.partition.evidence import Evidence
from dcss.partition.geometry import cluster_means
from dcss.partition.kmeans import kmeans
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.survey import Survey, possible_span, survey
from dcss.posterior.candidates import Candidates
from dcss.refinement import LiveModel
from dcss.result import Fit, Training
from dcss.settings import Settings
from dcss.training import cores, distributed, randomness
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import Progress, no_progress
from dcss.training.trainer import Record, Trainer

BASELINE_STARTS = 3  # of the k-means that a result is compared with


def fit(job: Job, progress: Progress = no_progress, checkpoint: Path | None = None) -> Fit:
    """A long run keeps a checkpoint, from which the same job resumes. The caller removes it."""
    record, plan = Record(clock=job.began), job.recipe.plan(job.dataset, job.request)
    chosen = settings.resolve(plan.settings, job.request.preset, job.training)
    with randomness.seeded(job.seed), torch.enable_grad(), cores.threads(is_light=True):
        earlier = earlier_clusters(job, progress)
        context = Context(job.device, chosen.precision, progress)
        data = featurise(plan, job.dataset.items, job.span[0], chosen, context)
        record.notes += data.notes
        record.finish("features")

        graph = NeighbourGraph.of(data.views[0], chosen.neighbours or Settings.neighbours)
        span = possible_span(*_span(job, earlier, data), len(job.dataset.ids), data.distinct)
        found = distributed.agreed(survey(data.views, graph, *span, plan.priors()))
        graph = graph.narrowed(found.n_clusters)
        evidence = _first_evidence(found, graph, earlier, data, chosen, record)
        is_open = job.span == AUTO and not earlier and chosen.mnet_start == "memberships"
        settled = _settled(plan, data, evidence) if evidence and is_open else None
        if settled:
            labels = torch.from_numpy(settled.levels[settled.main]).to(data.rows.device)[data.rows]
            found = replace(found, n_clusters=int(labels.max()) + 1)
            evidence = Evidence.of_labels(labels, found.n_clusters, graph)
        record.finish("partition")
        record.finish("input", _baseline(data.guide, found.n_clusters))

        model = _new_model(job, plan, data, found.n_clusters)
        parts = [model.n_clusters, model.request, model.settings, model.encoder_options, model.recipe]
        saved = Checkpoint(
            checkpoint, [__version__, job.seed, *parts, data.guide, earlier and earlier.labels]
        )
        if saved.saved:
            record.notes.append("Resumed from a checkpoint.")
        Trainer(model.network, data.source, data.rows, model.settings, progress, saved, record).fit(
            graph, evidence
        )
    return _finish(job, model, data, found, graph, earlier, settled, record)


def _span(job: Job, earlier: Earlier | None, data: Featurised) -> tuple[int, int]:
    """Where K is open, earlier clusters set it: those that have members here, if that makes a choice."""
    if not earlier or job.span != AUTO:
        return job.span
    present = len(np.unique(earlier.labels[data.rows.cpu().numpy()]))
    count = present if present > 1 else min(len(earlier.numbers), data.distinct)
    return count, count


def _settled(plan: Plan, data: Featurised, evidence: Evidence) -> Hierarchy | None:
    return distributed.agreed(plan.settle(data.rows.cpu().numpy(), evidence.labels().cpu().numpy()))


def _baseline(guide: torch.Tensor, n_clusters: int) -> torch.Tensor:
    """With very many clusters the luck of a start evens out, and each is costly."""
    return kmeans(guide, n_clusters, 1 if n_clusters > settings.LARGE_K else BASELINE_STARTS)


def _first_evidence(
    found: Survey,
    graph: NeighbourGraph,
    earlier: Earlier | None,
    data: Featurised,
    chosen: Settings,
    record: Record,
) -> Evidence | None:
    """Earlier clusters are the start if they are as many as ours."""
    if earlier:
        numbers, compact = np.unique(earlier.labels[data.rows.cpu().numpy()], return_inverse=True)
        if len(numbers) == found.n_clusters:
            record.start, labels = "the earlier clusters", torch.from_numpy(compact).to(data.rows.device)
            return Evidence.of_labels(labels, found.n_clusters, graph)
    if chosen.start == "kmeans":
        return None
    record.start = f"the vote of {len(found.vote.members)} partitions"
    evidence = found.evidence(graph)
    evidence.memberships = distributed.agreed_tensor(evidence.memberships)
    return evidence


def _new_model(job: Job, plan: Plan, data: Featurised, n_clusters: int) -> Model:
    encoder = job.request.encoder or plan.encoder
    kind = registry.get("encoder", encoder)
    suggested = plan.encoder_options if encoder == plan.encoder else {}
    is_guided = settings.resolve(plan.settings, job.request.preset, job.training).neighbours > 0
    training = {**(kind.GUIDED_DEFAULTS if is_guided else {}), **plan.settings}
    if n_clusters > settings.LARGE_K:
        training = {**settings.LARGE_K_DEFAULTS, **training}
        suggested = {**kind.LARGE_K_DEFAULTS, **suggested}
    elif n_clusters > settings.MEDIUM_K:
        training = {**settings.MEDIUM_K_DEFAULTS, **training}
        suggested = {**kind.MEDIUM_K_DEFAULTS, **suggested}
    model = (LiveModel if job.pair else Model)(
        job.recipe,
        job.request,
        settings.resolve(training, job.request.preset, job.training),
        plan.features,
        encoder,
        encoder_options(encoder, {**suggested, **job.encoder_values}),
        data.source.description,
        n_clusters,
        job.pair,
    )
    model.modules().to(job.device)
    model.network.pair.calibrate(data.source)
    return model


def _adopt(settled: Hierarchy, model: Model, items: Encoded) -> None:
    """The items keep just these clusters. The network is for new ones."""
    levels = torch.from_numpy(settled.levels).to(items.u.device)
    rows = (levels[0] >= 0).nonzero()[:, 0]
    labels = levels[settled.main, rows]
    model.network.add_clusters(
        cluster_means(items.u[rows], labels, int(labels.max()) + 1)[0][model.n_clusters :]
    )
    model.tree = Tree.of_levels(levels[:, rows], settled.main, items.view(rows))
    model.pin(items, rows, levels[-1, rows])


def _number(
    model: Model, items: Encoded, data: Featurised, found: Survey, earlier: Earlier | None, record: Record
) -> None:
    """By size, or as the earlier clusters were; and grow the tree around them."""
    network, n_clusters = model.network, model.n_clusters
    labels, numbers = network.labels(items.u).cpu().numpy(), np.arange(n_clusters)
    order = np.argsort(-np.bincount(labels, minlength=n_clusters), kind="stable")
    if earlier:
        numbers, order = earlier.matched(labels, n_clusters, data.rows.cpu().numpy())
    network.renumber(order.tolist())
    record.labels = {stage: numbers[order.argsort()][labels] for stage, labels in record.labels.items()}
    if len(levels := found.levels(network.labels(items.u[data.rows]))) > 1:
        model.tree = Tree.of_levels(levels, found.scales.index(n_clusters), items.view(data.rows))
    model.tree.renumber(torch.from_numpy(numbers).to(items.u.device))
    if earlier and len(earlier.answers):
        model.answers = earlier.answers
        placement.pin_answers(model, items)


@cores.threads(is_light=True)
def _finish(
    job: Job,
    model: Model,
    data: Featurised,
    found: Survey,
    graph: NeighbourGraph,
    earlier: Earlier | None,
    settled: Hierarchy | None,
    record: Record,
) -> Fit:
    """Number the clusters, calibrate the model and assign every item."""
    items = model.encode(job.dataset, data.source)
    if not settled:
        _number(model, items, data, found, earlier, record)
    trained = model.network.labels(items.u[data.rows])
    if settled:
        _adopt(settled, model, items)
    model.calibrate(items, data.rows, found.support(trained, graph))
    groups = torch.from_numpy(found.ensemble.micro.of_item).to(job.device)
    model.familiarise(items, data.rows, groups, data.copies)
    assignments = model.assign(items)
    record.finish("calibrate")

    if (filled := len(np.unique(assignments.labels))) < model.n_clusters:
        record.notes.append(f"Only {filled} of the {model.n_clusters} clusters have members.")
    if found.merits and not settled:
        others = ", ".join(map(str, list(found.merits)[1:4])) or "none"
        record.notes.append(f"Chose {model.n_clusters} clusters; the runners-up are {others}.")
    if earlier:
        kept = np.mean(assignments.labels == earlier.labels)
        record.notes += [*earlier.notes, f"{kept:.1%} of the items kept their cluster."]
        model.level_names[model.tree.main] = earlier.names_for(assignments.labels)
        assignments.names = model.names.text
    if job.span[0] == job.span[1] and not len(model.answers):
        model.answers = Answers(scale=model.n_clusters)
    rows, guide = data.rows.cpu().numpy(), data.guide.cpu()
    training = Training(
        rows,
        guide,
        graph.neighbours.cpu(),
        data.copies.cpu(),
        partial(Candidates.of, found.ensemble, guide, assignments.levels[:, rows], model.tree.main),
        record,
        found.merits,
        found.agreement(trained),
        job.seed,
        str(job.device),
        is_settled=settled is not None,
    )
    return Fit(model, items, assignments, training)
