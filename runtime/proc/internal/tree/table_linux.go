package tree

import (
	"bytes"
	"os"
	"strconv"
)

// Find returns the process with this pid, if there is one.
func Find(pid int) (Process, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Process{}, false
	}
	// The process's name is in parentheses, and may itself contain parentheses and spaces. So the fields are counted from
	// the last closing parenthesis.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	fields := bytes.Fields(afterName)
	const state, parent, group, session, started = 0, 1, 2, 3, 19 // These are indexes into fields.
	if len(fields) <= started {
		return Process{}, false
	}
	p := Process{PID: pid, Zombie: fields[state][0] == 'Z' || fields[state][0] == 'X'}
	p.Parent, _ = strconv.Atoi(string(fields[parent]))
	p.group, _ = strconv.Atoi(string(fields[group]))
	p.Session, _ = strconv.Atoi(string(fields[session]))
	p.started, _ = strconv.ParseUint(string(fields[started]), 10, 64)
	return p, true
}

func allProcesses() []Process {
	entries, _ := os.ReadDir("/proc")
	var all []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue // This entry is not a process.
		}
		if p, ok := Find(pid); ok {
			all = append(all, p)
		}
	}
	return all
}
