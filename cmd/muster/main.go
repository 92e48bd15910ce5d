// Command muster runs a team of coding agents on a git repository, and hands
// back a branch on which the checks passed.
package main

import (
	"context"
	"os"
)

func main() {
	os.Exit(newApp(os.Stdin, os.Stdout, os.Stderr).execute(context.Background(), os.Args[1:]))
}
