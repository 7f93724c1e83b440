package slurm

import (
	"strings"
	"sync"
)

// keptRemarks is enough for the cause of a failure, which Slurm's commands give last.
const keptRemarks = 6

// remarks reads the standard error of salloc or srun.
type remarks struct {
	mu      sync.Mutex
	partial string
	last    []string
	// progress, if set, gets the lines that say what the command is waiting for.
	progress func(string)
}

func (r *remarks) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := strings.Split(r.partial+string(text), "\n")
	r.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		switch {
		case strings.HasSuffix(line, "lacks support for cpu binding"): // its answer to --cpu-bind=none
		case r.progress != nil && strings.Contains(strings.ToLower(line), "waiting for"):
			r.progress(line)
		default:
			r.last = append(r.last[max(0, len(r.last)+1-keptRemarks):], line)
		}
	}
	return len(text), nil
}

// stopProgress returns once progress will not be called again.
func (r *remarks) stopProgress() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress = nil
}

// after puts the last remarks below a headline.
func (r *remarks) after(headline string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(append([]string{headline}, r.last...), "\n")
}
