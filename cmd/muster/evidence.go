package main

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// maxEvidenceRows bounds each part of the evidence on a terminal. The JSON and the report have more.
const maxEvidenceRows = 12

// printResult prints the evidence, and then the run's summary, which is usually an agent's.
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
			said := text.Line(item.Text, 600)
			if item.Code == "" {
				rows = append(rows, []string{"  " + said})
			} else {
				rows = append(rows, []string{"  " + line(item.Code), said})
			}
		}
		if more := len(section.Items) - len(shown) + section.More; more > 0 {
			rows = append(rows, []string{fmt.Sprintf("  and %d more", more)})
		}
		a.table(rows)
	}
	if s.Summary != "" {
		a.say("\n%s\n%s", s.SummaryTitle(), quoted(s.Summary, text.Clean))
	}
}
