package ui

import "github.com/muster/muster/tui/draw"

// A tile that is smaller than this is not worth reading.
const minTileWidth, minTileHeight = 50, 8

// If tiles would get fewer rows than preferredTileHeight, the grid gets another column, provided that one fits.
const preferredTileHeight = 12

// Grid holds the areas of the tiles, row by row from the top.
type Grid [][]Rect

// TilesIn returns how many tiles fit in an area.
func TilesIn(area Rect) int { return max(area.W/minTileWidth, 1) * max(area.H/minTileHeight, 1) }

// NewGrid divides an area into one or more tiles. Text wraps less in a wide tile, so tiles are stacked for as long as
// they stay tall enough.
func NewGrid(area Rect, tiles int) Grid {
	perColumn := max(area.H/preferredTileHeight, 1)
	maxColumns := max(area.W/minTileWidth, 1)
	columns := min(divideUp(tiles, perColumn), maxColumns)
	var grid Grid
	// Each row of the grid takes its share of the height and of the tiles that are left.
	for rowsLeft := divideUp(tiles, columns); rowsLeft > 0; rowsLeft-- {
		var row Rect
		row, area = area.CutTop(area.H / rowsLeft)
		cells := make([]Rect, divideUp(tiles, rowsLeft))
		for i := range cells {
			cellsLeft := len(cells) - i
			cells[i], row = row.CutLeft(row.W / cellsLeft)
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
	for _, cells := range g {
		blocks := make([][]string, len(cells))
		for i := range cells {
			blocks[i] = tile(next)
			next++
		}
		rows = append(rows, draw.Beside(blocks...)...)
	}
	return rows
}
