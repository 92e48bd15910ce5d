package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// In the case "only its own env", GOMAXPROCS is set for the supervisor, and HOME for this process.
func TestCommands(t *testing.T) {
	for name, c := range map[string]struct{ script, input, output, exit string }{
		"exit code":         {script: "echo out; echo err >&2; exit 7", output: "out\nerr", exit: "exit code 7"},
		"signal":            {script: "kill -9 $$", exit: "signal SIGKILL"},
		"own group":         {script: "kill 0", exit: "signal SIGTERM"},
		"terminal":          {script: "test -t 1 && test -t 2 && ! test -t 0 && echo tty >/dev/tty", output: "tty"},
		"reads stdin":       {script: "cat; echo end", output: "end"},
		"reads the tty":     {script: "read answer </dev/tty || echo nobody", output: "nobody"},
		"pagers":            {script: "echo $PAGER $GIT_PAGER", output: "cat cat"},
		"input":             {script: "wc -c", input: strings.Repeat("x", 1<<20), output: "1048576"},
		"unread input":      {script: "true", input: strings.Repeat("x", 1<<20)},
		"bytes":             {script: "echo '\xff\xfe é'", output: "\xff\xfe é"},
		"only its own env":  {script: "echo \"[$GOMAXPROCS$HOME]\"", output: "[]"},
		"no descriptor":     {script: "for n in 3 4 5 6 7 8 9; do (: <&$n) 2>/dev/null && echo $n; done; true"},
		"output to the end": {script: "i=0; while [ $i -lt 9000 ]; do echo 0123456789; i=$((i+1)); done", output: strings.Repeat("0123456789\n", 8999) + "0123456789"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := shell(c.script)
			spec.Input = []byte(c.input)
			output, exit := run(t, spec)
			wantExit := cmp.Or(c.exit, "exit code 0")
			if output != c.output || exit.String() != wantExit || exit.Success() != (c.exit == "") {
				t.Errorf("got %.200q and %v, want %.200q and %s", output, exit, c.output, wantExit)
			}
		})
	}
}

func TestAnAgentHasPipesAndATerminal(t *testing.T) {
	var terminal strings.Builder
	spec := shell(
		`test -t 2 && ! test -t 1 && echo $$ && read line && echo tty >/dev/tty && echo err >&2 && echo "got $line"`,
	)
	spec.Output = &terminal
	p, stdout := startAgent(t, spec)
	if pid := parsePID(t, readLine(t, stdout)); pid != p.pid {
		t.Errorf("the agent sees pid %d, the daemon %d", pid, p.pid)
	}
	// A file takes a deadline only if the network poller watches it.
	if err := p.Stdout.SetReadDeadline(time.Now().Add(testTimeout)); !errors.Is(err, os.ErrNoDeadline) {
		t.Errorf("stdout is known to the poller: %v", err)
	}
	fmt.Fprintln(p.Stdin, "hello")
	if exit := p.Wait(); !exit.Success() || terminal.String() != "tty\nerr\n" {
		t.Errorf("got %v and %q, want success and the lines tty and err", exit, &terminal)
	}
	if rest, err := io.ReadAll(stdout); string(rest) != "got hello\n" || err != nil {
		t.Errorf("its last output is %q, %v", rest, err)
	}
}

func TestTheProgramComesFromTheSpec(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/tool", []byte("#!/bin/sh\necho $MODE $PWD"), 0o755))
	// Where Env sets a variable twice, the later value must count.
	for _, name := range []string{"tool", "./tool", dir + "/tool"} {
		output, _ := run(
			t,
			Spec{Argv: []string{name}, Dir: dir, Env: []string{"PATH=/nowhere", "MODE=old", "PATH=" + dir, "MODE=new"}},
		)
		if output != "new "+dir {
			t.Errorf("%s printed %q, want %q", name, output, "new "+dir)
		}
	}
	t.Chdir(dir)
	if path, err := LookPath("tool", []string{"PATH=.:"}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a relative PATH gave %q, %v", path, err)
	}
}

func TestStartSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/script", []byte("#!/no/such/interpreter\n"), 0o755))
	must(t, os.WriteFile(dir+"/plain", nil, 0o644))
	for want, spec := range map[string]Spec{
		"the command is empty":      {},
		`"sh" was not found`:        {Argv: []string{"sh"}, Env: []string{"PATH=" + dir}},
		"missing or not executable": {Argv: []string{"./plain"}, Dir: dir},
		"#! line":                   {Argv: []string{"./script"}, Dir: dir, Agent: true},
		"working folder":            {Argv: []string{"/bin/sh"}, Dir: dir + "/plain"},
		"NUL":                       {Argv: []string{"/bin/sh", "a\x00b"}},
		"absolute paths":            {Argv: []string{"/bin/sh"}, Confinement: &Confinement{Mechanism: Landlock, Mounts: []Mount{{Path: "here"}}}},
	} {
		if _, err := Start(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	errEnough := errors.New("enough")
	spec := shell("while :; do echo more; done")
	spec.Output = writerFunc(func() { cancel(errEnough) })
	if exit, err := Run(ctx, spec); !errors.Is(err, errEnough) || exit.Signal != syscall.SIGTERM {
		t.Errorf("got %v, %v, want SIGTERM and the context's cause", exit, err)
	}
}

// A writerFunc is called for each write, and discards what is written.
type writerFunc func()

func (f writerFunc) Write(b []byte) (int, error) {
	f()
	return len(b), nil
}

func TestChildrenStartAfterTheBinaryIsReplaced(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	binary := filepath.Join(t.TempDir(), "muster")
	must(t, exec.Command("cp", self, binary).Run())
	_, output := startDaemon(t, binary, "echo started", func() {
		must(t, os.Remove(binary))
		must(t, os.WriteFile(binary, []byte("#!/bin/sh\n"), 0o755))
	})
	if line := readLine(t, output); line != "started" {
		t.Errorf("got %q, want \"started\"", line)
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	runAndCountDescriptors := func() int {
		spec := shell("sleep 60 &")
		spec.Input = []byte("unread")
		run(t, spec)
		p, _ := startAgent(t, shell("cat"))
		p.Stop()
		p.Stdout.Close()
		hugeArgument := strings.Repeat("x", 4<<20)
		_, err := Start(Spec{Argv: []string{"/bin/sh", hugeArgument}, Agent: true})
		if !errors.Is(err, syscall.E2BIG) {
			t.Errorf("got %v for a huge argument", err)
		}
		open, err := os.Open("/dev/fd")
		must(t, err)
		defer open.Close()
		names, err := open.Readdirnames(0)
		must(t, err)
		return len(names)
	}
	before := runAndCountDescriptors()
	after := runAndCountDescriptors()
	if after != before {
		t.Errorf("%d descriptors, then %d", before, after)
	}
}

func TestAvailableMemoryIsPlausible(t *testing.T) {
	if bytes, known := AvailableMemory(); !known || bytes < 1<<20 || bytes > 1<<50 {
		t.Errorf("got %d, %v, want a known amount between 1 MiB and 1 PiB", bytes, known)
	}
}
