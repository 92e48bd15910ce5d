package agentinstall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/text"
)

// maxInstallerOutput is how much of a failed installer's output is put in the error.
const maxInstallerOutput = 2000

// Install carries out the plan. The provider is recorded only when it is complete, so a failure leaves an earlier
// version in use. Earlier versions are kept, because a run may still be using one.
func (p Plan) Install(ctx context.Context, env []string) (Installed, error) {
	if Dir(env) == "" {
		return Installed{}, errors.New("there is no folder to install into, because HOME is not set")
	}
	providerDir := filepath.Join(Dir(env), p.Name)
	if err := os.MkdirAll(providerDir, 0o700); err != nil {
		return Installed{}, err
	}
	dir, err := os.MkdirTemp(providerDir, p.Version+"-")
	if err != nil {
		return Installed{}, err
	}
	installed, err := p.installInto(ctx, env, dir)
	if err != nil {
		err = errors.Join(err, os.RemoveAll(dir))
		_ = os.Remove(providerDir) // This fails, as it should, if an earlier version is there.
		return Installed{}, fmt.Errorf("install %s %s: %w", p.Name, p.Version, err)
	}
	return installed, nil
}

// installInto installs the program into dir, which is the folder of one version. It then writes the provider's record
// in the folder above.
func (p Plan) installInto(ctx context.Context, env []string, dir string) (installed Installed, err error) {
	var program string
	switch p.Source {
	case NPM:
		program, err = p.installFromNPM(ctx, env, dir)
	case PyPI:
		program, err = p.installFromPyPI(ctx, env, dir)
	case Archive:
		program, err = p.installArchive(ctx, dir)
	}
	if err != nil {
		return installed, err
	}
	if _, err := proc.LookPath(program, env); err != nil {
		return installed, fmt.Errorf("its program is missing afterwards: %w", err)
	}
	installed = Installed{
		Name:    p.Name,
		Version: p.Version,
		Preset:  p.Preset,
		Command: append([]string{program}, p.Args...),
		Env:     p.Env,
	}
	record, err := json.MarshalIndent(installed, "", "  ")
	if err != nil {
		return installed, err
	}
	return installed, replaceFile(filepath.Join(filepath.Dir(dir), recordFile), record)
}

func (p Plan) installFromNPM(ctx context.Context, env []string, dir string) (program string, err error) {
	// With --engine-strict, a Node that is too old fails now, and not when the agent is first started.
	command := []string{"npm", "install", "--prefix", dir, "--save-exact", "--engine-strict", "--no-audit", "--no-fund"}
	if err := runInstaller(ctx, env, dir, append(command, p.Packages...)); err != nil {
		return "", err
	}
	name := p.Program
	if name == "" {
		packageName, _ := splitPackage(p.Packages[0])
		name, err = programOfPackage(filepath.Join(dir, "node_modules"), packageName)
	}
	return filepath.Join(dir, "node_modules", ".bin", name), err
}

// programOfPackage returns the name of the program that npx would run for a package.
func programOfPackage(modules, name string) (string, error) {
	manifest, err := os.ReadFile(filepath.Join(modules, name, "package.json"))
	if err != nil {
		return "", err
	}
	bin := gjson.GetBytes(manifest, "bin")
	if bin.Type == gjson.String {
		return path.Base(name), nil
	}
	programs := bin.Map()
	names := slices.Sorted(maps.Keys(programs))
	// Several names for one file count as one program.
	names = slices.CompactFunc(names, func(a, b string) bool {
		return programs[a].Str == programs[b].Str
	})
	if _, ok := programs[path.Base(name)]; ok {
		return path.Base(name), nil
	}
	return onlyProgram(name, names)
}

// onlyProgram returns the name of a package's one program. It fails if the package has none, or several.
func onlyProgram(packageName string, programs []string) (string, error) {
	if len(programs) != 1 {
		return "", fmt.Errorf("the package %s has the programs %q, and it is not clear which to start", packageName, programs)
	}
	return path.Base(programs[0]), nil
}

func (p Plan) installFromPyPI(ctx context.Context, env []string, dir string) (program string, err error) {
	bin := filepath.Join(dir, "bin")
	env = append(slices.Clone(env), "UV_TOOL_DIR="+filepath.Join(dir, "tool"), "UV_TOOL_BIN_DIR="+bin)
	if err := runInstaller(ctx, env, dir, []string{"uv", "tool", "install", p.Packages[0]}); err != nil {
		return "", err
	}
	packageName, _ := splitPackage(p.Packages[0])
	name, _, _ := strings.Cut(packageName, "[") // A Python package may be named with extras, as in NAME[EXTRA].
	if _, err := os.Stat(filepath.Join(bin, name)); err != nil {
		// No program has the package's name, so the package must have exactly one.
		programs, _ := filepath.Glob(filepath.Join(bin, "*")) // If this fails, there is no program.
		name, err = onlyProgram(name, programs)
		return filepath.Join(bin, name), err
	}
	return filepath.Join(bin, name), nil
}

// runInstaller runs npm or uv. It does so in dir, so that no settings of the repository that the user is in apply.
func runInstaller(ctx context.Context, env []string, dir string, argv []string) error {
	program, err := proc.LookPath(argv[0], env)
	if err != nil {
		return fmt.Errorf("it is installed with %s, which is not on the PATH", argv[0])
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir = dir
	cmd.Env = env
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		cleaned := text.Clean(strings.TrimSpace(string(output)))
		return fmt.Errorf("%s failed (%w):\n%s", argv[0], err, text.Shorten(cleaned, maxInstallerOutput))
	}
	return nil
}
