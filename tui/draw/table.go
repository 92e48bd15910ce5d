package draw

import "strings"

// longestTable is the size in bytes at which a table takes no more rows.
const longestTable = 16 << 10

// ContinuesTable reports whether a line of Markdown continues the table before it. A table is the only thing that must
// be drawn as a whole, so that its columns line up.
func (f Fence) ContinuesTable(before, line string) bool {
	return !f.InCode() && isTable(before) && isTable(line) && len(before) < longestTable
}

func isTable(s string) bool { return strings.HasPrefix(s, "|") }

// columns returns a line for each row. It pads the cells so that they line up, and puts sep between them.
func columns(rows [][]string, sep string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			if i > 0 {
				lines[n] += Spaces(widths[i-1]-Width(row[i-1])) + sep
			}
			lines[n] += cell
		}
	}
	return lines
}

// table draws a Markdown table. One that is too wide keeps its cells and loses its alignment.
func table(source string, w int) (rows []string) {
	var cells [][]string
	// An escaped bar becomes a broken bar, so that it does not end a cell.
	for line := range strings.SplitSeq(strings.ReplaceAll(source, `\|`, "¦"), "\n") {
		// The rule below the first row is not drawn, but makes that row a header.
		if strings.Trim(line, "|-: ") == "" && len(cells) == 1 {
			for i, cell := range cells[0] {
				cells[0][i] = Bold.Paint(cell)
			}
			continue
		}
		line = strings.TrimPrefix(strings.TrimSpace(line), "|")
		line = strings.TrimSuffix(line, "|")
		row := strings.Split(line, "|")
		for i, cell := range row {
			row[i] = inline(strings.TrimSpace(cell))
		}
		cells = append(cells, row)
	}
	lead, sep := Faint.Paint("│ "), Faint.Paint(" │ ")
	for i, line := range columns(cells, sep) {
		if Width(lead)+Width(line) > w {
			line = strings.Join(cells[i], sep)
		}
		rows = append(rows, Wrap(lead, line, w)...)
	}
	return rows
}
