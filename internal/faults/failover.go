package faults

import (
	"fmt"
	"slices"
	"time"
)

const failoverTarget = 10 * time.Second

// failover is the time from a kill until every container that was homed at the victim had a newer
// batch acknowledged by another reducer.
type failover struct {
	took   [waysToDiscover]time.Duration // 0 where the victim had no such container
	silent bool
	alone  bool // no other fault was in the reporters' way
}

func failoverTable(failovers []failover) (table string) {
	row := func(name string, measure func(failover) (took time.Duration, counts bool)) {
		var times []time.Duration
		late := 0
		for _, f := range failovers {
			if took, counts := measure(f); counts && took > 0 {
				if times = append(times, took); took > failoverTarget {
					late++
				}
			}
		}
		if slices.Sort(times); len(times) > 0 {
			table += fmt.Sprintf("| %s | %d | %.1f s | %.1f s | %d |\n", name, len(times), times[len(times)/2].Seconds(), slices.Max(times).Seconds(), late)
		}
	}
	row("all", func(f failover) (time.Duration, bool) { return slices.Max(f.took[:]), true })
	row("with no other fault in the way", func(f failover) (time.Duration, bool) { return slices.Max(f.took[:]), f.alone })
	row("the port refuses connections", func(f failover) (time.Duration, bool) { return slices.Max(f.took[:]), !f.silent })
	for way, name := range wayNames {
		row("the machine is silent; clients use "+name, func(f failover) (time.Duration, bool) { return f.took[way], f.silent })
	}
	if table == "" {
		return ""
	}
	return fmt.Sprintf("\n| From kill -9 until the last container homed there has a new batch acknowledged | Kills | Median | Worst | Past %v |\n|---|---|---|---|---|\n%s",
		failoverTarget, table)
}
