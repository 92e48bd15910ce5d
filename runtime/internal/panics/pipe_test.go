package panics

import (
	"io"
	"strings"
	"testing"
)

func TestAPanicWhileWritingIsTheReadersError(t *testing.T) {
	reader := Pipe(func(w io.Writer) error {
		_, _ = io.WriteString(w, "first line")
		panic("index out of range")
	})
	defer reader.Close()
	read, err := io.ReadAll(reader)
	if string(read) != "first line" || err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("read %q with the error %v, want the first line and then the panic", read, err)
	}
}
