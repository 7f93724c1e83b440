package htmlreport

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"ctestrun/internal/result"
)

func at(seconds float64) time.Time {
	return time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

func ran(status result.Status, from, to float64) result.Attempt {
	return result.Attempt{Status: status, Start: at(from), Duration: at(to).Sub(at(from))}
}

func failed(from, to float64, output string) result.Attempt {
	a := ran(result.Failed, from, to)
	a.Message, a.Output = "exit code 1", output
	return a
}

func retried(a result.Attempt) result.Attempt {
	a.Retry = 1
	return a
}

func test(name string, attempts ...result.Attempt) result.Test {
	return result.Test{Name: name, Attempts: attempts}
}

// smallRun has a step, a failure, a flaky test and a metric, and meets its deadline during the retry.
func smallRun() *result.Run {
	bench := ran(result.Passed, 10, 30)
	bench.Metrics = []result.Metric{{Name: "bandwidth", Value: 41.5}}
	bench.CPU = result.CPU{Used: 1.2, Waited: 2.5}
	second := retried(ran(result.Passed, 70, 80))
	second.Output = "listening on 8080\n"
	server := test("Net.Server", ran(result.Passed, 30, 60))
	server.Labels = []string{"sockets"}
	return &result.Run{
		Start: at(0), Duration: 100 * time.Second, Deadline: at(98), Stop: result.Stop{Deadline: true},
		Host: "builder", TestDir: "/src/build", Parallel: 3,
		Steps: []result.Step{{Name: "engines", Log: "steps/engines.log", Attempt: ran(result.Passed, 0, 10)}},
		Tests: []result.Test{
			test("Bench.AllReduce", bench),
			test("Parse.Case10", failed(10, 22, "expected 4\n\x1b[31mgot 5\x1b[0m\n"), retried(failed(80, 98, "expected 4\ngot 6\n"))),
			test("Parse.Case9", ran(result.Passed, 10, 70)),
			test("Net.Client", failed(35, 50, "bind: Address already in use\n"), second),
			server,
			test("Gpu.Kernels", result.Attempt{Status: result.Skipped, Kind: result.KindUnmet, Message: "needs 4 GPUs"}),
			test("Late.Arrival"),
		},
		Leftovers: []result.Leftover{{PID: 4242, Name: "daemon"}},
	}
}

// largeRun spreads tests over 16 slots. Every failEvery'th fails with outputSize bytes that hardly compress.
func largeRun(tests, failEvery, outputSize int) *result.Run {
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, 8<<20)
	for i := range noise {
		noise[i] = byte(' ' + random.IntN(95))
		if i%100 == 0 {
			noise[i] = '\n'
		}
	}
	printed := string(noise) + "\nthe last line"
	run := &result.Run{Start: at(0), Parallel: 16}
	var free [16]float64
	for i := range tests {
		slot := i % len(free)
		a := ran(result.Passed, free[slot], free[slot]+0.002+random.ExpFloat64()/20)
		free[slot] = a.End().Sub(run.Start).Seconds() + 0.001
		name := fmt.Sprintf("Instances/Kernel%dTest.MatchesReference/%x_case%d", i/100, random.Uint64(), i)
		a.Output = strings.Repeat("[ RUN      ] "+name+"\n", 4)
		if i%failEvery == 0 {
			from := random.IntN(len(printed) - outputSize)
			a.Status, a.Message, a.Output = result.Failed, "exit code 1", printed[from:from+outputSize]
		}
		if i == 0 {
			a.Output = printed[len(printed)-outputSize:]
		}
		run.Tests = append(run.Tests, test(name, a))
		run.Duration = max(run.Duration, a.End().Sub(run.Start))
	}
	return run
}
