package tree

import "golang.org/x/sys/unix"

const stateZombie = 5 // This is SZOMB in sys/proc.h.

// Find returns the process with this pid, if there is one.
func Find(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return describe(info), true
}

func allProcesses() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []Process
	for i := range infos {
		if infos[i].Proc.P_pid != 0 {
			all = append(all, describe(&infos[i]))
		}
	}
	return all
}

func describe(info *unix.KinfoProc) Process {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return Process{
		PID:     pid,
		Parent:  int(info.Eproc.Ppid),
		Session: session,
		Zombie:  info.Proc.P_stat == stateZombie,
		group:   int(info.Eproc.Pgid),
		started: uint64(info.Proc.P_starttime.Nano()),
	}
}
