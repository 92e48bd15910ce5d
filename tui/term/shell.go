package term

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Shell is a program on a PTY, with the screen that it draws on.
type Shell struct {
	*Screen
	// Drawn receives a value when the program has written to the screen. Ended is closed when the program has ended.
	Drawn, Ended chan struct{}

	cmd *exec.Cmd
	pty *os.File
	// modes holds the terminal modes that the program has set, because the emulator does not report them. The screen's
	// lock guards the map.
	modes map[ansi.Mode]bool
}

// scrollback is how many rows are kept after they have scrolled off the screen.
const scrollback = 2000

// Start runs cmd on a terminal of this size. The caller must close the shell.
func Start(cmd *exec.Cmd, w, h int) (*Shell, error) {
	cmd.Env = append(cmd.Environ(), "TERM=xterm-256color")
	tty, err := pty.StartWithSize(cmd, size(w, h))
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	input := make(queue, 1024)
	s := &Shell{
		Screen: newScreen(w, h, scrollback, input),
		Drawn:  make(chan struct{}, 1),
		Ended:  make(chan struct{}),
		cmd:    cmd,
		pty:    tty,
		modes:  map[ansi.Mode]bool{},
	}
	s.vt.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { s.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(s.modes, mode) },
	})
	go s.copyOutput()
	go s.copyInput(input)
	go func() {
		_ = cmd.Wait() // How a person's shell exits says nothing about their work.
		close(s.Ended)
	}()
	return s, nil
}

func size(w, h int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(max(w, 2)), Rows: uint16(max(h, 1))}
}

func (s *Shell) copyOutput() {
	buf := make([]byte, 32<<10)
	for {
		n, readErr := s.pty.Read(buf)
		_, writeErr := s.Write(buf[:n])
		if readErr != nil || writeErr != nil {
			return
		}
		select {
		case s.Drawn <- struct{}{}:
		default: // A signal is already waiting.
		}
	}
}

func (s *Shell) copyInput(input queue) {
	for {
		select {
		case keys := <-input:
			_, _ = s.pty.Write(keys) // This fails only once the program has ended.
		case <-s.Ended:
			return
		}
	}
}

// Press types a key.
func (s *Shell) Press(key uv.KeyPressEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key.Mod &^= uv.ModCapsLock | uv.ModNumLock
	key.IsRepeat = false
	s.scrolledRows = 0 // Typing returns to the newest rows.
	s.vt.SendKey(key)
}

// Paste types a text, bracketed if the program asked for that.
func (s *Shell) Paste(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrolledRows = 0
	s.vt.Paste(text)
}

// Resize changes the terminal's size, and tells the program.
func (s *Shell) Resize(w, h int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to := size(w, h); int(to.Cols) != s.vt.Width() || int(to.Rows) != s.vt.Height() {
		s.vt.Resize(int(to.Cols), int(to.Rows))
		_ = pty.Setsize(s.pty, to) // This fails only once the program has ended.
	}
}

// Cursor returns the cursor's position, and whether it is visible.
func (s *Shell) Cursor() (x, y int, visible bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.vt.CursorPosition()
	return at.X, at.Y, !s.vt.CursorHidden() && s.scrolledRows == 0
}

// Close sends the program SIGHUP, as a terminal does when its window is closed, and frees the screen.
func (s *Shell) Close() {
	_ = s.cmd.Process.Signal(syscall.SIGHUP) // This fails only once the program has ended.
	_ = s.pty.Close()
	s.Screen.Close()
}
