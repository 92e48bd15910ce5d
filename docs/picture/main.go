// Command picture turns a terminal's screen, as `tmux capture-pane -e` prints it,
// into a drawing for ImageMagick. docs/screenshot.sh uses it.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"image/color"
	"io"
	"log"
	"os"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// A cell of DejaVu Sans Mono at this size, in pixels.
const fontSize, cellWidth, cellHeight, baseline, margin = 20, 12, 24, 19, 18

type theme struct {
	background, foreground color.Color
	palette                [8]ansi.HexColor
}

var (
	dark = theme{ansi.HexColor("#1b1e26"), ansi.HexColor("#d8dce6"),
		[8]ansi.HexColor{"#1b1e26", "#f0717a", "#8fce7a", "#e8c070", "#6cb2f5", "#c792ea", "#62c8d4", "#d8dce6"}}
	light = theme{ansi.HexColor("#ffffff"), ansi.HexColor("#22262e"),
		[8]ansi.HexColor{"#22262e", "#c4262e", "#1c7c38", "#986800", "#0b62d0", "#8246d8", "#14788a", "#70767f"}}
)

func main() {
	onLight := flag.Bool("light", false, "draw on a light background")
	flag.Parse()
	capture, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	text := uv.NewStyledString(strings.TrimSuffix(string(capture), "\n"))
	screen := uv.NewScreenBuffer(text.WcWidth(), text.Height())
	text.Draw(screen, screen.Bounds())
	out, t := bufio.NewWriter(os.Stdout), dark
	if *onLight {
		t = light
	}
	t.draw(out, screen)
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

func (t theme) draw(out io.Writer, screen uv.ScreenBuffer) {
	w, h := screen.Width()*cellWidth+2*margin, screen.Height()*cellHeight+2*margin
	fmt.Fprintf(
		out,
		"viewbox 0 0 %d %d\nfont-size %d\nfill '%s' rectangle 0,0 %d,%d\n",
		w,
		h,
		fontSize,
		mix(t.background, t.background),
		w,
		h,
	)
	for y := range screen.Height() {
		for x := range screen.Width() {
			t.drawCell(out, screen.CellAt(x, y), margin+x*cellWidth, margin+y*cellHeight)
		}
	}
}

func (t theme) drawCell(out io.Writer, cell *uv.Cell, x, y int) {
	ink, paper := t.colour(cell.Style.Fg, t.foreground), t.colour(cell.Style.Bg, t.background)
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	if paper != t.background {
		fmt.Fprintf(
			out,
			"fill '%s' rectangle %d,%d %d,%d\n",
			mix(paper, paper),
			x,
			y,
			x+cell.Width*cellWidth-1,
			y+cellHeight-1,
		)
	}
	fill, font := mix(ink, ink), "DejaVu-Sans-Mono"
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		fill = mix(ink, paper)
	} else if cell.Style.Attrs&uv.AttrBold != 0 {
		font += "-Bold"
	}
	if strings.TrimSpace(cell.Content) != "" {
		quoted := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(cell.Content)
		fmt.Fprintf(out, "fill '%s' font '%s' text %d,%d '%s'\n", fill, font, x, y+baseline, quoted)
	}
}

func (t theme) colour(c, otherwise color.Color) color.Color {
	switch c := c.(type) {
	case nil:
		return otherwise
	case ansi.BasicColor:
		return t.palette[c%8]
	default:
		return c
	}
}

// mix is three parts of a to two of b.
func mix(a, b color.Color) string {
	ar, ag, ab, _ := a.RGBA()
	br, bg, bb, _ := b.RGBA()
	part := func(x, y uint32) uint32 { return (3*x + 2*y) / 5 >> 8 }
	return fmt.Sprintf("#%02x%02x%02x", part(ar, br), part(ag, bg), part(ab, bb))
}
