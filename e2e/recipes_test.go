//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"ctestrun/internal/junit"
	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// recipe is a block of docs/ci.md, and a project of six tests to try it on.
type recipe struct {
	*testing.T
	text, dir string
}

func newRecipe(t *testing.T, heading string) recipe {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "ci.md"))
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```\\w+\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/ci.md has no recipe for %s: %v", heading, err)
	}
	r := recipe{t, string(block[1]), t.TempDir()}
	r.write("CMakeLists.txt", `cmake_minimum_required(VERSION 3.21)
project(sample NONE)
enable_testing()
foreach(i RANGE 1 6)
  add_test(t${i} true)
endforeach()
`)
	return r
}

func (r recipe) write(name, text string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644); err != nil {
		r.Fatal(err)
	}
}

func (r recipe) sh(script string, env ...string) {
	r.Helper()
	path := filepath.Dir(testkit.Binary(r)) + ":" + filepath.Join(testkit.Root(r), "scripts") + ":" + os.Getenv("PATH")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	cmd.Env = append(cmd.Environ(), append(env, "PATH="+path, "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=")...)
	if output, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s\n%v\n%s", script, err, output)
	}
}

func (r recipe) wantPasses(report string, count int) result.Counts {
	r.Helper()
	run, err := junit.ReadFile(filepath.Join(r.dir, report))
	if err != nil {
		r.Fatal(err)
	}
	if counts := run.Counts(); counts.Passed != count || counts.Total != count {
		r.Errorf("%s has %+v, want %d passes", report, counts, count)
	}
	return run.Counts()
}

// pipeline runs the stages twice, so that the second round reads the history and the cache of the first.
func (r recipe) pipeline(history string, shards int, shard func(index string), merge string) {
	for round := range 2 {
		for index := range shards {
			shard(strconv.Itoa(index + 1))
		}
		r.sh(merge)
		if cached := r.wantPasses("results.xml", 6).Cached; cached != 6*round {
			r.Errorf("in round %d the cache answered for %d tests", round+1, cached)
		}
		r.sh("grep t6 " + history + "; rm -r reports results.xml build")
	}
}

func TestRecipeForGitHub(t *testing.T) {
	r := newRecipe(t, "GitHub Actions")
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Shard []int } }
			Steps    []struct{ Run string }
		}
	}
	if err := yaml.Unmarshal([]byte(r.text), &workflow); err != nil {
		t.Fatal(err)
	}
	script := func(job string) (lines string) {
		for _, step := range workflow.Jobs[job].Steps {
			lines += step.Run + "\n"
		}
		return lines
	}
	r.sh(`mkdir third_party; ln -s "$ROOT" third_party/ctestrun`, "ROOT="+testkit.Root(t))
	r.sh(script("prepare"), "GOFLAGS=-buildvcs=false")
	shards := len(workflow.Jobs["shard"].Strategy.Matrix.Shard)
	r.pipeline("kit/history.json", shards, func(index string) {
		r.sh(strings.NewReplacer("${{ matrix.shard }}", index, "${{ strategy.job-total }}", strconv.Itoa(shards)).Replace(script("shard")))
	}, script("merge"))
}

func TestRecipeForGitHubPassesActionlint(t *testing.T) {
	r := newRecipe(t, "GitHub Actions")
	testkit.Need(t, "actionlint")
	r.write("tests.yml", r.text)
	r.sh("actionlint tests.yml")
}

func TestRecipeForGitLab(t *testing.T) {
	r := newRecipe(t, "GitLab")
	var jobs struct {
		Prepare, Shard, Merge struct {
			Parallel int
			Script   []string
		}
	}
	if err := yaml.Unmarshal([]byte(r.text), &jobs); err != nil {
		t.Fatal(err)
	}
	r.sh(strings.Join(jobs.Prepare.Script, "\n"))
	r.pipeline("history/history.json", jobs.Shard.Parallel, func(index string) {
		r.sh(strings.Join(jobs.Shard.Script, "\n"), "CI_NODE_INDEX="+index, "CI_NODE_TOTAL="+strconv.Itoa(jobs.Shard.Parallel))
	}, strings.Join(jobs.Merge.Script, "\n"))
}

func TestRecipeForJenkins(t *testing.T) {
	r := newRecipe(t, "Jenkins")
	steps := regexp.MustCompile(`\bsh '(.*)'`).FindAllStringSubmatch(r.text, -1)
	if len(steps) != 3 {
		t.Fatalf("want steps to build, test and merge, got %q", steps)
	}
	source := regexp.MustCompile(`copyArtifacts projectName: ([^,]+),`).FindStringSubmatch(r.text)
	if before, _, _ := strings.Cut(r.text, "node {"); source == nil || !strings.Contains(before, "copyArtifactPermission("+source[1]+")") {
		t.Error("the job does not first permit itself to copy its artifacts")
	}
	r.pipeline("history.json", 4, func(index string) {
		r.sh(steps[0][1]+"\n"+steps[1][1], "SHARD="+index, "SHARDS=4", "WORKSPACE="+filepath.Join(r.dir, "workspace"))
	}, steps[2][1])
}

func TestRecipeForMake(t *testing.T) {
	r := newRecipe(t, "Makefile")
	testkit.Need(t, "make")
	r.write("Makefile", r.text)
	const makeTest = "unset MAKEFLAGS TESTFLAGS; make test" // those of a make that runs these tests
	r.sh(makeTest)
	r.wantPasses("build/results.xml", 6)
	r.sh(makeTest + " SHARD=2/2 TESTFLAGS='-R t[1-4]'")
	r.wantPasses("build/results.xml", 2)
}

func TestRecipeForSbatch(t *testing.T) {
	r := newRecipe(t, "sbatch")
	if os.Geteuid() != 0 {
		t.Skip("the test cluster needs root")
	}
	testkit.Need(t, "slurmctld")
	r.write("tests.sbatch", r.text)
	r.sh("cmake -S . -B build; with-slurm cluster sbatch --wait tests.sbatch || { cat slurm-1.out; exit 1; }")
	r.wantPasses("results.xml", 6)
	r.sh(`grep 'value="n1"' results.xml; grep 'value="n2"' results.xml`)
}
