package text

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	// An excerpt shows this many lines before and after a failure.
	linesBefore = 6
	linesAfter  = 12
	gapMark     = "[… %d %s left out …]\n"
	// gapCost is the room that a gapMark can take, once its number and its noun are filled in.
	gapCost = len(gapMark) + 12
)

// Excerpt returns the part of a failed check's log that is needed to fix the failure, as clean text of at most
// maxBytes. That is the whole log if it fits. Otherwise it is the first failures with the lines around them, and the
// end of the log. Marks say how many lines are left out. It reads log once, in memory bounded by maxBytes.
func Excerpt(log io.Reader, maxBytes int) (string, error) {
	// One line may take an eighth of the excerpt, within bounds that keep it readable.
	const minWidth, maxWidth = 80, 1000
	e := &excerpter{budget: maxBytes, width: min(max(maxBytes/8, minWidth), maxWidth)}
	screen := NewScreenWriter(e)
	// The wrapper hides log's WriteTo method, with which io.Copy could pass the whole log in one write.
	_, err := io.Copy(screen, struct{ io.Reader }{log})
	if err == nil {
		err = screen.Close()
	}
	if err != nil {
		return "", fmt.Errorf("read the log: %w", err)
	}
	if e.size <= int64(maxBytes) {
		return string(e.whole), nil
	}
	if e.partial != "" {
		e.addLine(e.partial)
	}
	// The selection takes one line whatever its size, so it can exceed a very small budget.
	return Head(e.choose().render(), maxBytes), nil
}

type logLine struct {
	number int
	text   string
}

// lines is a list of lines with their total size in bytes, newlines included.
type lines struct {
	list []logLine
	size int
}

func (l *lines) push(line logLine) {
	l.list = append(l.list, line)
	l.size += len(line.text) + 1
}

// An excerpter reads a log, and keeps only the lines that an excerpt might use.
type excerpter struct {
	budget int // budget is the most bytes that the excerpt may have.
	width  int // width is the number of bytes to which a longer line is shortened.

	size      int64                  // size counts the bytes of the log so far.
	whole     []byte                 // whole is the log, for as long as it fits the budget.
	partial   string                 // partial is the last line, whose newline has not come yet.
	lineCount int                    // lineCount is the number of complete lines so far.
	tail      lines                  // tail has as many of the latest lines as fit the budget.
	byRank    [ordinaryLine]passages // byRank has an entry for every rank except ordinaryLine.
}

// passages holds the first failures of one rank, each with the lines around it. In the list, a failure comes before the
// lines that lead up to it, so that a short budget is spent on the failure itself.
type passages struct {
	lines
	last  int // last is the highest line number that is held.
	until int // until is the line at which the current passage ends.
}

func (e *excerpter) Write(p []byte) (int, error) {
	e.size += int64(len(p))
	if e.size <= int64(e.budget) {
		e.whole = append(e.whole, p...)
	}
	for piece := range strings.Lines(string(p)) {
		text, complete := strings.CutSuffix(piece, "\n")
		if complete {
			e.addLine(e.partial + text)
			e.partial = ""
		} else {
			e.partial = Shorten(e.partial+text, 2*maxHeldLine) // This bounds the memory that an endless line takes.
		}
	}
	return len(p), nil
}

func (e *excerpter) addLine(text string) {
	e.lineCount++
	line := logLine{number: e.lineCount, text: Shorten(text, e.width)}
	// Once the failures fill the budget, no later passage can be chosen, so the line is not ranked.
	if e.byRank[failureLine].size < e.budget {
		e.addToPassages(line, rankOf(text))
	}
	e.tail.push(line)
	for e.tail.size > e.budget && len(e.tail.list) > 1 {
		e.tail.size -= len(e.tail.list[0].text) + 1
		e.tail.list = e.tail.list[1:]
	}
}

// addToPassages starts or extends a passage of the line's rank r, unless r is ordinaryLine. It then adds the line to
// each passage that is in progress, with those of the linesBefore previous lines that the passage does not hold yet.
func (e *excerpter) addToPassages(line logLine, r rank) {
	for i := range e.byRank {
		p := &e.byRank[i]
		if rank(i) == r {
			p.until = line.number + linesAfter
		}
		if line.number > p.until || p.size >= e.budget {
			continue
		}
		// The line is copied, so that the large string that it was cut from can be freed.
		p.push(logLine{number: line.number, text: strings.Clone(line.text)})
		for _, before := range slices.Backward(e.tail.list) {
			if before.number <= max(p.last, line.number-linesBefore-1) {
				break
			}
			p.push(logLine{number: before.number, text: strings.Clone(before.text)})
		}
		p.last = line.number
	}
}

// choose selects the lines of the excerpt. The end of the log is taken first, up to a quarter of the budget. The
// passages of failure lines are taken next, up to the whole budget. Those of suspect lines are then added until three
// quarters are used. More of the end fills whatever is left.
func (e *excerpter) choose() selection {
	s := selection{chosen: map[int]string{}, size: gapCost}
	slices.Reverse(e.tail.list)
	s.take(e.tail.list, e.budget/4)
	s.take(e.byRank[failureLine].list, e.budget)
	s.take(e.byRank[suspectLine].list, e.budget-e.budget/4)
	s.take(e.tail.list, e.budget)
	return s
}

// A selection holds the chosen lines by number, and their printed size, including the marks for gaps.
type selection struct {
	chosen map[int]string
	size   int
}

// take adds candidates in order, until one would bring the size above upTo bytes. An empty selection takes its first
// line whatever the size.
func (s *selection) take(candidates []logLine, upTo int) {
	for _, line := range candidates {
		if _, ok := s.chosen[line.number]; ok {
			continue
		}
		cost := len(line.text) + 1
		_, hasPrevious := s.chosen[line.number-1]
		_, hasNext := s.chosen[line.number+1]
		// A line with no chosen neighbour splits a gap in two, which takes one more mark.
		if !hasPrevious && !hasNext && len(s.chosen) > 0 {
			cost += gapCost
		}
		if s.size+cost > upTo && len(s.chosen) > 0 {
			return
		}
		s.chosen[line.number] = line.text
		s.size += cost
	}
}

// render prints the selection, which always holds the last line.
func (s selection) render() string {
	var b strings.Builder
	previous := 0
	for _, number := range slices.Sorted(maps.Keys(s.chosen)) {
		switch gap := number - previous - 1; {
		case gap == 1:
			fmt.Fprintf(&b, gapMark, gap, "line")
		case gap > 1:
			fmt.Fprintf(&b, gapMark, gap, "lines")
		}
		b.WriteString(s.chosen[number] + "\n")
		previous = number
	}
	return b.String()
}
