package text

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	linesBefore = 6
	linesAfter  = 12
	gapMark     = "[… %d %s left out …]\n"
	// gapCost is the room that a gapMark can take.
	gapCost = len(gapMark) + 12
)

// Excerpt is what someone who must fix a failed check needs of its log, as clean text of at most
// maxBytes: all of it if that fits, or else the first failures with the lines around them, and the
// end. Marks say how many lines are left out. It reads log once, in memory bounded by maxBytes.
func Excerpt(log io.Reader, maxBytes int) (string, error) {
	d := &digest{budget: maxBytes, width: min(max(maxBytes/8, 80), 1000)}
	screen := NewScreenWriter(d)
	_, err := io.Copy(screen, struct{ io.Reader }{log}) // hiding WriteTo keeps the pieces small
	if err == nil {
		err = screen.Close()
	}
	if err != nil {
		return "", fmt.Errorf("read the log: %w", err)
	}
	if d.size <= int64(maxBytes) {
		return string(d.whole), nil
	}
	if d.open != "" {
		d.add(d.open)
	}
	return Head(d.choose().render(), maxBytes), nil
}

type logLine struct {
	number int
	text   string
}

// lines is a run of lines with their size, newlines included.
type lines struct {
	list []logLine
	size int
}

func (l *lines) push(line logLine) {
	l.list = append(l.list, line)
	l.size += len(line.text) + 1
}

// A digest keeps, of a log written to it, each line that an excerpt might use.
type digest struct {
	budget, width int

	size  int64
	whole []byte // the log, while it fits the budget
	open  string // the line whose newline has not come yet
	count int
	tail  lines
	found [ordinary]passages
}

// passages holds the first failures of one rank. Each comes before the lines that lead up to
// it, so that a short budget is spent on the failure itself.
type passages struct {
	lines
	last  int // the highest line number held
	until int // the line at which the present passage ends
}

func (d *digest) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	if d.size <= int64(d.budget) {
		d.whole = append(d.whole, p...)
	}
	for piece := range strings.Lines(string(p)) {
		text, complete := strings.CutSuffix(piece, "\n")
		if complete {
			d.add(d.open + text)
			d.open = ""
		} else {
			d.open = Shorten(d.open+text, 2*longestLine)
		}
	}
	return len(p), nil
}

func (d *digest) add(text string) {
	d.count++
	line := logLine{d.count, Shorten(text, d.width)}
	if d.found[verdict].size < d.budget {
		d.collect(line, rankOf(text))
	}
	d.tail.push(line)
	for d.tail.size > d.budget && len(d.tail.list) > 1 {
		d.tail.size -= len(d.tail.list[0].text) + 1
		d.tail.list = d.tail.list[1:]
	}
}

func (d *digest) collect(line logLine, r rank) {
	for i := range d.found {
		p := &d.found[i]
		if rank(i) == r {
			p.until = line.number + linesAfter
		}
		if line.number > p.until || p.size >= d.budget {
			continue
		}
		// A copy lets go of the large piece that the line was cut from.
		p.push(logLine{line.number, strings.Clone(line.text)})
		for _, before := range slices.Backward(d.tail.list) {
			if before.number <= max(p.last, line.number-linesBefore-1) {
				break
			}
			p.push(logLine{before.number, strings.Clone(before.text)})
		}
		p.last = line.number
	}
}

// choose gives the end a quarter of the budget, verdicts what they need, mentions up to the
// last quarter, and the end whatever is left.
func (d *digest) choose() selection {
	s := selection{chosen: map[int]string{}, size: gapCost}
	slices.Reverse(d.tail.list)
	s.take(d.tail.list, d.budget/4)
	s.take(d.found[verdict].list, d.budget)
	s.take(d.found[mention].list, d.budget-d.budget/4)
	s.take(d.tail.list, d.budget)
	return s
}

// A selection is lines by number, and the size they print at with their marks.
type selection struct {
	chosen map[int]string
	size   int
}

func (s *selection) take(candidates []logLine, upTo int) {
	for _, line := range candidates {
		if _, ok := s.chosen[line.number]; ok {
			continue
		}
		cost := len(line.text) + 1
		_, above := s.chosen[line.number-1]
		_, below := s.chosen[line.number+1]
		if !above && !below && len(s.chosen) > 0 {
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
