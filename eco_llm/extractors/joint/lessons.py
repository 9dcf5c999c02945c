"""What the joint model is trained on, and its loss."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from eco_llm.extractors.joint.details import STANCES, TYPES, Voices, holder_starts, type_scores
from eco_llm.extractors.joint.head import Scores, emissions, span_scores, stance_scores, subevent_score
from eco_llm.extractors.joint.layers import DetailLayers, JointLayers
from eco_llm.extractors.joint.teacher import Teacher
from eco_llm.extractors.joint.windows import Reader, Reading
from eco_llm.extractors.mismatches import mismatch
from eco_llm.extractors.protocols import Task
from eco_llm.extractors.tags import tag_loss, to_tags
from eco_llm.schema import Details, Kind, Label, LabelledDocument, Naming, Subject
from eco_llm.text.cleaning import align

_KIND_WEIGHT, _TYPE_WEIGHT, _HOLDER_WEIGHT, _STANCE_WEIGHT = 0.3, 0.3, 0.3, 0.5
_TEACHER_ARGUMENT_WEIGHT = 0.7
_VIEW_WEIGHT, _FACT_WEIGHT = 0.4, 0.15


@dataclass(frozen=True)
class Lesson:
    """A text with its answers, in which holders count tokens. Where `relevant` is None, the tags are unknown."""

    reading: Reading
    labels: Sequence[Label]
    relevant: bool | None
    subjects: Sequence[Subject] = ()
    teacher_only: bool = False

    def loss(self, head: JointLayers, scores: Scores, teacher: Teacher | None) -> Tensor:
        losses = [scores.relevance * 0]
        if self.relevant is not None:
            taggings = [to_tags(self.labels, len(scores.vectors))]
            if teacher and self.relevant:
                drawn = teacher.taggings(self.reading)
                taggings = drawn if self.teacher_only else taggings * len(drawn) + drawn
                losses.append(_TEACHER_ARGUMENT_WEIGHT * teacher.argument_loss(self.reading, scores.units))
            losses.append(tag_loss(head.crf, emissions(head, scores), *taggings))
            losses.append(softplus(-scores.relevance if self.relevant else scores.relevance))
        for subject in self.subjects:
            chances = span_scores(scores.units[subject.sentence])
            weight = _VIEW_WEIGHT if subject.is_view else _FACT_WEIGHT
            losses.append(-weight * chances[self.reading.descriptor.cell(subject.span)])
        for label in self.labels:
            units = scores.units[label.first : label.last + 1].mean(0)
            cell = self.reading.descriptor.cell(label.span) if label.span else (0, len(units) - 1)
            if label.span:
                losses.append(argument_loss(units, cell, label.kind))
            if head.details and scores.voices:
                losses += _details_losses(head.details, scores.voices, stance_scores(units, cell), label)
        return torch.stack(losses).sum()


def argument_loss(units: Tensor, cell: tuple[int, int], kind: Kind | None) -> Tensor:
    loss: Tensor = -span_scores(units)[cell]
    if kind not in ("subevent", "entity"):
        return loss
    odds = subevent_score(units, cell)
    return loss + _KIND_WEIGHT * softplus(-odds if kind == "subevent" else odds)


def _details_losses(layers: DetailLayers, voices: Voices, stances: Tensor, label: Label) -> Iterator[Tensor]:
    details, segment = label.details, (label.first, label.last)
    if details.stance:
        yield -_STANCE_WEIGHT * stances.log_softmax(0)[STANCES.index(details.stance)]
    if details.type:
        yield -_TYPE_WEIGHT * type_scores(layers, voices, segment).log_softmax(0)[TYPES.index(details.type)]
    if not (details.holder or details.by_author):
        return
    author, starts = holder_starts(layers, voices, segment)
    total = torch.cat([author, *starts.values()]).logsumexp(0)
    if (holder := details.holder) is None:
        yield _HOLDER_WEIGHT * (total - author[0])
    elif holder.sentence in starts:
        firsts = starts[holder.sentence][holder.start : holder.end]
        lasts = voices.edges[holder.sentence][:, 1].log_softmax(0)[holder.start : holder.end]
        right = firsts.logsumexp(0) + lasts.logsumexp(0) if details.holder_is_phrase else firsts[0] + lasts[-1]
        yield _HOLDER_WEIGHT * (total - right)


def plan_lessons(
    reader: Reader, documents: Sequence[LabelledDocument], mismatches: float, second_pass: bool, rng: random.Random
) -> Iterator[list[Lesson]]:
    """For each document, the lessons that are learnt from it in one step."""

    def read(document: LabelledDocument) -> Reading:
        task = Task.of(document)
        return reader.document(task.sentences, task.event)

    for document in documents:
        reading = read(document)
        labels = [_counting_tokens(label, document, reading, reader) for label in document.labels]
        lessons = []
        if not document.arguments_only or any(label.details.holder for label in labels):
            relevant = None if document.arguments_only else True
            lessons.append(Lesson(reading, labels, relevant, document.subjects, document.teacher_only))
        if second_pass or document.arguments_only:
            for label in labels:
                if label.span or label.details.stance:
                    alone = replace(label, first=0, last=0, details=Details(stance=label.details.stance))
                    lessons.append(Lesson(reader.opinion(reading, (label.first, label.last)), [alone], None))
        if lessons:
            yield lessons
    for document in mismatch([d for d in documents if not d.arguments_only], mismatches, rng):
        yield [Lesson(read(document), (), False)]


def _counting_tokens(label: Label, document: LabelledDocument, reading: Reading, reader: Reader) -> Label:
    if (holder := label.details.holder) is None:
        return label
    aligned = align(document.sentences[holder.sentence], reading.sentences, holder.sentence)
    inside = {character for character, (start, end) in aligned if start < holder.end and end > holder.start}
    spans = reader.token_spans(reading.sentences[holder.sentence])
    tokens = [i for i, span in enumerate(spans) if not inside.isdisjoint(range(*span))]
    naming = Naming(holder.sentence, tokens[0], tokens[-1] + 1) if tokens else None
    return replace(label, details=replace(label.details, holder=naming))
