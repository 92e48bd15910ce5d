package main

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

const (
	// maxEvidenceRows bounds each section of the evidence on a terminal. The JSON and the report have more.
	maxEvidenceRows = 12
	// maxEvidenceLength is the length to which the text of one row is cut.
	maxEvidenceLength = 600
)

// printResult prints a run's evidence, which is what muster itself observed, such as the checks that passed. Then it
// prints the run's summary, which an agent has usually written.
func printResult(a *app, s core.Status) {
	if headline := s.Evidence.Headline(); headline != "" {
		a.say("\n%s", headline)
	}
	for _, section := range s.Evidence.Sections() {
		mark := ""
		if section.Warning {
			mark = "! "
		}
		a.say("\n%s%s", mark, section.Title)
		shown := section.Items[:min(len(section.Items), maxEvidenceRows)]
		var rows [][]string
		for _, item := range shown {
			description := text.Line(item.Text, maxEvidenceLength)
			if item.Code == "" {
				rows = append(rows, []string{"  " + description})
			} else {
				rows = append(rows, []string{"  " + cleanLine(item.Code), description})
			}
		}
		notShown := len(section.Items) - len(shown) + section.More // More counts items that the evidence itself left out.
		if notShown > 0 {
			rows = append(rows, []string{fmt.Sprintf("  and %d more", notShown)})
		}
		a.table(rows)
	}
	if s.Summary != "" {
		a.say("\n%s\n%s", s.SummaryTitle(), blockQuote(s.Summary, text.Clean))
	}
}
