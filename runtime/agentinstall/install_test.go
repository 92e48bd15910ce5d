package agentinstall

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

const program = "#!/bin/sh\necho started \"$@\"\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a scratch home and a registry on loopback, which lists one agent and serves one download.
type fixture struct {
	t      *testing.T
	env    []string
	bin    string
	server *httptest.Server
}

// newFixture lists the agent "wren" with a distribution, in which URL stands for the address of the download. The
// registry also has two invalid entries, which must be left out.
func newFixture(t *testing.T, distribution string, download []byte) fixture {
	f := fixture{t: t, bin: t.TempDir()}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/download" {
			_, _ = w.Write(download)
			return
		}
		fmt.Fprintf(w, `{"agents": [{"id": "../odd"}, {"id": 7}, {"id": "wren", "version": "1.2.3", "distribution": %s}]}`,
			strings.ReplaceAll(distribution, "URL", "http://"+r.Host+"/download"))
	}))
	t.Cleanup(f.server.Close)
	f.env = []string{"HOME=" + t.TempDir(), "PATH=" + f.bin, RegistryVariable + "=" + f.server.URL}
	return f
}

func (f fixture) install() (Installed, error) {
	registry, err := FetchRegistry(f.t.Context(), f.env)
	must(f.t, err)
	plan, err := registry.Plan("wren")
	if err != nil {
		return Installed{}, err
	}
	return plan.Install(f.t.Context(), f.env)
}

// addProgram puts a shell script on the PATH.
func (f fixture) addProgram(name, script string) {
	must(f.t, os.WriteFile(filepath.Join(f.bin, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700))
}

// binaryEntry returns the JSON of a binary distribution for this platform, with some further fields.
func binaryEntry(fields string) string {
	return fmt.Sprintf(`{"binary": {%q: {"archive": "URL", "args": ["acp"], %s}}}`, platform(), fields)
}

// tarOf returns a gzipped tar file. Each entry that is not a link holds the test's program.
func tarOf(t *testing.T, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	for _, header := range headers {
		content := ""
		if header.Linkname == "" {
			content, header.Size = program, int64(len(program))
		}
		must(t, files.WriteHeader(&header))
		_, err := files.Write([]byte(content))
		must(t, err)
	}
	must(t, errors.Join(files.Close(), compressed.Close()))
	return archive.Bytes()
}

func zipOf(t *testing.T, name string) []byte {
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	file, err := files.Create(name)
	must(t, err)
	_, err = file.Write([]byte(program))
	must(t, errors.Join(err, files.Close()))
	return archive.Bytes()
}

func TestAnArchiveIsInstalledAndStarts(t *testing.T) {
	// The last download is the program itself, without an archive around it.
	for _, download := range [][]byte{tarOf(t, tar.Header{Name: "bin/wren"}), zipOf(t, "bin/wren"), []byte(program)} {
		f := newFixture(t, binaryEntry(fmt.Sprintf(`"cmd": "./bin/wren", "sha256": "%X"`, sha256.Sum256(download))), download)
		_, err := f.install()
		must(t, err)
		command := Command(f.env, List(f.env)[0].Provider())
		output, err := exec.Command(command[0], command[1:]...).Output()
		if err != nil || string(output) != "started acp\n" {
			t.Errorf("%q said %q, %v; want \"started acp\"", command, output, err)
		}
		must(t, Remove(f.env, "wren"))
		if len(List(f.env)) != 0 {
			t.Error("it is still listed after its removal")
		}
	}
}

func TestABadEntryInstallsNothing(t *testing.T) {
	link := tar.Header{Name: "wren", Typeflag: tar.TypeSymlink, Linkname: "../../other"}
	here := tar.Header{Name: "here", Typeflag: tar.TypeSymlink, Linkname: "."}
	throughHere := tar.Header{Name: "here/wren", Typeflag: tar.TypeSymlink, Linkname: ".."}
	for _, c := range []struct {
		distribution string
		download     []byte
		want         string
	}{
		{binaryEntry(`"cmd": "wren", "sha256": "00"`), []byte(program), "SHA-256"},
		{binaryEntry(`"cmd": "../wren"`), []byte(program), "not a file in its archive"},
		{binaryEntry(`"cmd": "wren"`), tarOf(t, tar.Header{Name: "../wren"}), "escapes"},
		{binaryEntry(`"cmd": "wren"`), tarOf(t, link), "outside the archive"},
		{binaryEntry(`"cmd": "wren"`), tarOf(t, here, throughHere), "outside the archive"},
		{binaryEntry(`"cmd": "wren"`), zipOf(t, "other"), "no such file"},
		{strings.Replace(binaryEntry(`"cmd": "wren"`), "URL", "file:///wren", 1), nil, "not an https URL"},
		{`{"npx": {"package": "--global"}}`, nil, "not the name of a package"},
		{`{"npx": {"package": "wren"}}`, nil, "npm, which is not on the PATH"},
		{`{"binary": {"other-system": {}}}`, nil, "no build"},
	} {
		f := newFixture(t, c.distribution, c.download)
		_, err := f.install()
		_, statErr := os.Stat(filepath.Join(Dir(f.env), "wren"))
		if err == nil || !strings.Contains(err.Error(), c.want) || statErr == nil {
			t.Errorf("%s gave %v, want an error with %q; its folder is left: %t",
				c.distribution, err, c.want, statErr == nil)
		}
	}
}

func TestAPackageIsPinnedAndTheCachedListWorksOffline(t *testing.T) {
	f := newFixture(t, `{"npx": {"package": "@birds/wren-acp@latest", "env": {"A": "b"}}}`, nil)
	// This npm runs in the folder of one version. It records its arguments two folders up, which is in Dir.
	f.addProgram("npm", `mkdir -p node_modules/.bin node_modules/@birds/wren-acp && echo "$@" > ../../asked &&
		echo '{"bin": {"wren": "main.js"}}' > node_modules/@birds/wren-acp/package.json && cp "$0" node_modules/.bin/wren`)
	_, err := FetchRegistry(t.Context(), f.env)
	must(t, err)
	f.server.Close()
	if registry, _ := FetchRegistry(t.Context(), f.env); registry.Unreachable == nil || len(registry.Agents) != 1 {
		t.Errorf("offline, the registry is %+v, want the cached list of one agent, marked unreachable", registry)
	}
	installed, err := f.install()
	must(t, err)
	npmArgs, _ := os.ReadFile(filepath.Join(Dir(f.env), "asked"))
	if !strings.HasSuffix(string(npmArgs), " @birds/wren-acp@1.2.3\n") || filepath.Base(installed.Command[0]) != "wren" ||
		installed.Env["A"] != "b" {
		t.Errorf("npm was asked %q, and installed %+v; want version 1.2.3, the program wren and A=b",
			npmArgs, installed)
	}
}

func TestAMissingAdapterIsNamedAndThenUsed(t *testing.T) {
	f := newFixture(t, "{}", nil)
	f.addProgram("claude", "exit 1")
	f.addProgram("npm", `mkdir -p node_modules/.bin && cp "$0" node_modules/.bin/claude-agent-acp`)
	provider := core.Provider{Preset: "claude"}
	if err := Check(f.env, provider); err == nil || !strings.Contains(err.Error(), "claude is installed, but not") {
		t.Errorf("got %v, want an error that says that only the adapter is missing", err)
	}
	preset, _ := acp.Lookup("claude")
	installed, err := PlanForPreset(preset).Install(t.Context(), f.env)
	must(t, errors.Join(err, Check(f.env, provider)))
	if got := Command(f.env, provider); !slices.Equal(got, installed.Command) {
		t.Errorf("it is started as %q, want %q", got, installed.Command)
	}
}
