package ui

import "github.com/muster/muster/tui/draw"

// A tile that is smaller than this is not worth reading.
const tileWidth, tileHeight = 50, 8

// Grid holds the areas of the tiles, row by row from the top.
type Grid [][]Rect

// TilesIn returns how many tiles fit in an area.
func TilesIn(area Rect) int { return max(area.W/tileWidth, 1) * max(area.H/tileHeight, 1) }

// NewGrid divides an area into one or more tiles. Text wraps less in a wide tile, so tiles are stacked for as long as
// they stay tall enough.
func NewGrid(area Rect, tiles int) Grid {
	across := min(max(area.W/tileWidth, 1), (tiles-1)/max(area.H/(2*tileHeight-4), 1)+1)
	var grid Grid
	for lines := (tiles-1)/across + 1; lines > 0; lines-- {
		var line Rect
		line, area = area.CutTop(area.H / lines)
		cells := make([]Rect, (tiles-1)/lines+1)
		for i := range cells {
			cells[i], line = line.CutLeft(line.W / (len(cells) - i))
		}
		grid = append(grid, cells)
		tiles -= len(cells)
	}
	return grid
}

// Draw joins the drawings of the tiles, which are numbered from the top left.
func (g Grid) Draw(tile func(i int) []string) []string {
	var rows []string
	next := 0
	for _, line := range g {
		blocks := make([][]string, len(line))
		for i := range line {
			blocks[i] = tile(next)
			next++
		}
		rows = append(rows, draw.Beside(blocks...)...)
	}
	return rows
}
