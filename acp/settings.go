package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// maxSettingsSize is the size in bytes of the largest settings file that is read.
const maxSettingsSize = 64 << 20

// UserPath returns where the user really keeps a file, given its default path relative to the home.
func (h Home) UserPath(env []string, name string) string {
	for _, moved := range h.Moved {
		rest, found := strings.CutPrefix(name, moved.Path)
		isInside := found && (rest == "" || rest[0] == '/')
		if folder := getenv(env, moved.Variable); isInside && filepath.IsAbs(folder) {
			return filepath.Join(folder, moved.Suffix, rest)
		}
	}
	return filepath.Join(getenv(env, "HOME"), name)
}

// AtDefaultPaths returns env without the variables that move the agent's files, as a throw-away home needs.
func (h Home) AtDefaultPaths(env []string) []string {
	for _, moved := range h.Moved {
		env = withoutVariables(env, moved.Variable)
	}
	return env
}

// settingsAsJSON converts a settings file to a plain JSON object. It is TOML if its name says so, and otherwise
// JSON that may have comments and trailing commas.
func settingsAsJSON(name, text string) (string, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	var plain []byte
	var err error
	if filepath.Ext(name) == ".toml" {
		plain, err = tomlAsJSON(text)
	} else {
		plain, err = hujson.Standardize([]byte(cmp.Or(text, "{}") + "\n"))
	}
	if err == nil && !gjson.ParseBytes(plain).IsObject() {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	return string(plain), nil
}

func tomlAsJSON(text string) ([]byte, error) {
	table := map[string]any{}
	if _, err := toml.Decode(text, &table); err != nil {
		return nil, err
	}
	return json.Marshal(table)
}

// readRegularFile reads a file that someone else may have made. It does not block on a pipe or a device.
func readRegularFile(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSettingsSize>>20)
	}
	text, err := io.ReadAll(io.LimitReader(file, info.Size()))
	return string(text), err
}
