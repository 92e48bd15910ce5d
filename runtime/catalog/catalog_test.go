package catalog

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addRepository(t testing.TB, home, name string) api.Paths {
	paths := api.Paths{Repo: filepath.Join(t.TempDir(), name), Home: home, State: filepath.Join(home, name)}
	must(t, os.MkdirAll(filepath.Join(paths.Repo, ".git"), 0o700))
	must(t, os.MkdirAll(paths.State, 0o700))
	must(t, paths.Register())
	return paths
}

// addRun writes the file of a run with eight tasks. The run has an inbox item for each number in blocks, which is how
// many tasks that item blocks.
func addRun(t testing.TB, paths api.Paths, trace core.TraceID, state core.RunState, blocks ...int) {
	var inbox []core.InboxEntry
	for _, n := range blocks {
		inbox = append(inbox, core.InboxEntry{Trace: trace, Blocks: n})
	}
	status := core.Status{
		Trace: trace, State: state, Goal: strings.Repeat("A goal. ", 100), Started: time.Now(),
		Tasks: make([]core.TaskBrief, 8),
	}
	must(t, FolderOf(paths).Write(status, inbox, Size{}))
}

func describe(m Machine) string {
	var parts []string
	for _, repository := range m.Repositories {
		parts = append(parts, filepath.Base(repository.Path))
		for _, run := range repository.Runs {
			parts = append(parts, fmt.Sprint(run.Trace, ":", run.State))
		}
	}
	return strings.Join(parts, " ")
}

func TestWatchSeesEveryKindOfChange(t *testing.T) {
	home := t.TempDir()
	next, stop := iter.Pull(Watch(t.Context(), home))
	defer stop()
	await := func(want string) {
		t.Helper()
		t.Log("waiting for", want)
		for m, _ := next(); describe(m) != want; m, _ = next() {
			t.Log("saw", describe(m))
		}
	}
	await("")

	app := addRepository(t, home, "app")
	socket, err := app.Listen()
	must(t, err)
	addRun(t, app, "one", core.Executing)
	await("app one:executing")

	addRun(t, addRepository(t, home, "api"), "two", core.Done)
	await("api two:done app one:executing")

	must(t, socket.Close()) // The daemon is killed.
	await("api two:done app one:paused")

	must(t, FolderOf(app).Remove("one"))
	await("api two:done app")
}

func TestLoadSkipsWhatIsDamagedOrGone(t *testing.T) {
	home := t.TempDir()
	app, lib, gone := addRepository(t, home, "app"), addRepository(t, home, "lib"), addRepository(t, home, "gone")
	addRun(t, app, "aaaa", core.Blocked, 1, 5)
	addRun(t, lib, "aabb", core.Blocked, 3)
	addRun(t, gone, "aacc", core.Blocked, 9)
	must(t, os.RemoveAll(gone.Repo))
	must(t, os.WriteFile(FolderOf(app).file("empty"), nil, 0o600))

	var order []string
	for _, item := range Load(t.Context(), home).Inbox() {
		order = append(order, fmt.Sprint(filepath.Base(item.Repository), item.Blocks))
	}
	if got := strings.Join(order, " "); got != "app5 lib3 app1" {
		t.Errorf("the inbox is %s, want the items of app and lib, with the one that blocks most tasks first", got)
	}
	all := Statuses(t.Context(), home)
	if len(all) != 2 || all[0].Repository != lib.Repo || len(all[0].Tasks) != 8 {
		t.Errorf("want the whole statuses of lib's run and then app's, got %+v", all)
	}
	if len(Find(home, "aa")) != 2 || !slices.Equal(Find(home, "aab"), []api.Paths{lib}) {
		t.Errorf("aa is in %v and aab in %v, want app and lib, and then only lib", Find(home, "aa"), Find(home, "aab"))
	}
}

func TestNamesTellRepositoriesApart(t *testing.T) {
	m := Machine{Repositories: []Repository{{Path: "/src/work/app"}, {Path: "/src/own/app"}, {Path: "/src/own/api"}}}
	want := []string{"api", "own/app", "work/app"}
	if got := slices.Sorted(maps.Values(m.Names())); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// BenchmarkFirstLook measures the time until Watch has read 30 repositories with 1,000 ended runs and 10 live ones.
func BenchmarkFirstLook(b *testing.B) {
	home := b.TempDir()
	for r := range 30 {
		paths := addRepository(b, home, fmt.Sprint("repo", r))
		for n := r; n < 1000; n += 30 {
			addRun(b, paths, core.TraceID(fmt.Sprint("ended", n)), core.Done)
		}
		if r < 10 {
			addRun(b, paths, core.TraceID(fmt.Sprint("live", r)), core.Blocked, 1)
		}
	}
	for b.Loop() {
		for range Watch(b.Context(), home) {
			break
		}
	}
}
