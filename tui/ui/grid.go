package ui

import "github.com/muster/muster/tui/draw"

// A tile that is smaller than this is not worth reading.
const minTileWidth, minTileHeight = 50, 8

// stackedHeight is the height that tiles keep before the grid gets another column.
const stackedHeight = 2*minTileHeight - 4

// Grid holds the areas of the tiles, row by row from the top.
type Grid [][]Rect

// TilesIn returns how many tiles fit in an area.
func TilesIn(area Rect) int { return max(area.W/minTileWidth, 1) * max(area.H/minTileHeight, 1) }

// NewGrid divides an area into one or more tiles. Text wraps less in a wide tile, so tiles are stacked for as long as
// they stay tall enough.
func NewGrid(area Rect, tiles int) Grid {
	perColumn := max(area.H/stackedHeight, 1)
	columns := min(max(area.W/minTileWidth, 1), divideUp(tiles, perColumn))
	var grid Grid
	for lines := divideUp(tiles, columns); lines > 0; lines-- {
		var line Rect
		line, area = area.CutTop(area.H / lines)
		cells := make([]Rect, divideUp(tiles, lines))
		for i := range cells {
			cells[i], line = line.CutLeft(line.W / (len(cells) - i))
		}
		grid = append(grid, cells)
		tiles -= len(cells)
	}
	return grid
}

// divideUp divides a positive number, and rounds up.
func divideUp(n, by int) int { return (n-1)/by + 1 }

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
