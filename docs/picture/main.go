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

// These sizes are in pixels. The cell's sizes are those of DejaVu Sans Mono at fontSize.
const (
	fontSize   = 20
	cellWidth  = 12
	cellHeight = 24
	baseline   = 19 // The text's baseline is this far below the top of its cell.
	margin     = 18
)

type theme struct {
	background, foreground color.Color
	// palette has the eight basic ANSI colours. Their bright variants are drawn the same.
	palette [8]ansi.HexColor
}

var (
	dark = theme{
		background: ansi.HexColor("#1b1e26"),
		foreground: ansi.HexColor("#d8dce6"),
		palette: [8]ansi.HexColor{
			"#1b1e26", "#f0717a", "#8fce7a", "#e8c070", "#6cb2f5", "#c792ea", "#62c8d4", "#d8dce6",
		},
	}
	light = theme{
		background: ansi.HexColor("#ffffff"),
		foreground: ansi.HexColor("#22262e"),
		palette: [8]ansi.HexColor{
			"#22262e", "#c4262e", "#1c7c38", "#986800", "#0b62d0", "#8246d8", "#14788a", "#70767f",
		},
	}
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
	out := bufio.NewWriter(os.Stdout)
	t := dark
	if *onLight {
		t = light
	}
	t.draw(out, screen)
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

func (t theme) draw(out io.Writer, screen uv.ScreenBuffer) {
	width := screen.Width()*cellWidth + 2*margin
	height := screen.Height()*cellHeight + 2*margin
	fmt.Fprintf(out, "viewbox 0 0 %d %d\n", width, height)
	fmt.Fprintf(out, "font-size %d\n", fontSize)
	fmt.Fprintf(out, "fill '%s' rectangle 0,0 %d,%d\n", hex(t.background), width, height)
	for y := range screen.Height() {
		for x := range screen.Width() {
			t.drawCell(out, screen.CellAt(x, y), margin+x*cellWidth, margin+y*cellHeight)
		}
	}
}

// drawCell draws a cell whose top left corner is at the pixel x, y.
func (t theme) drawCell(out io.Writer, cell *uv.Cell, x, y int) {
	foreground := t.colour(cell.Style.Fg, t.foreground)
	background := t.colour(cell.Style.Bg, t.background)
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		foreground, background = background, foreground
	}
	if background != t.background {
		right := x + cell.Width*cellWidth - 1
		bottom := y + cellHeight - 1
		fmt.Fprintf(out, "fill '%s' rectangle %d,%d %d,%d\n", hex(background), x, y, right, bottom)
	}
	fill := hex(foreground)
	font := "DejaVu-Sans-Mono"
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		fill = mix(foreground, background)
	} else if cell.Style.Attrs&uv.AttrBold != 0 {
		font += "-Bold"
	}
	if strings.TrimSpace(cell.Content) != "" {
		quoted := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(cell.Content)
		fmt.Fprintf(out, "fill '%s' font '%s' text %d,%d '%s'\n", fill, font, x, y+baseline, quoted)
	}
}

// colour returns the theme's version of c, or fallback if c is nil.
func (t theme) colour(c, fallback color.Color) color.Color {
	switch c := c.(type) {
	case nil:
		return fallback
	case ansi.BasicColor:
		return t.palette[c%8]
	default:
		return c
	}
}

// hex returns c in the form #rrggbb.
func hex(c color.Color) string {
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8) // RGBA returns 16 bits for each channel.
}

// mix blends three parts of a with two parts of b, and returns the result in the form #rrggbb.
func mix(a, b color.Color) string {
	ar, ag, ab, _ := a.RGBA()
	br, bg, bb, _ := b.RGBA()
	channel := func(x, y uint32) uint32 { return (3*x + 2*y) / 5 >> 8 }
	return fmt.Sprintf("#%02x%02x%02x", channel(ar, br), channel(ag, bg), channel(ab, bb))
}
