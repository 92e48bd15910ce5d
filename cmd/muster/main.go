// Command muster runs a team of coding agents on a git repository, and hands
// back a branch on which the checks passed.
package main

import (
	"context"
	"os"
)

func main() {
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	code := a.execute(context.Background(), os.Args[1:])
	os.Exit(code)
}
