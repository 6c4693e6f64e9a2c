package report

import (
	"encoding/xml"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitXML has a suite for each scenario, and a case for its verdict, each check and each expectation.
// It is red exactly when the exit code is: an inconclusive case is an error, and a known failure is skipped.
func junitXML(runs []summary.Summary, against *Comparison) ([]byte, error) {
	var suites []junitSuite
	var took float64
	for _, s := range runs {
		suite := junitSuiteOf(s, against)
		if Total(runs).Skipped == len(runs) {
			suite.add("some scenario ran", check.Inconclusive, "every scenario was skipped")
		}
		suites, took = append(suites, suite), took+float64(s.Duration)
	}
	return junitDocument(took, suites...)
}

// Case is one line of a JUnit file.
type Case struct {
	Name    string
	Verdict check.Verdict
	Message string
	Details []string
}

// JUnit is a file with one suite, for results other than runs.
func JUnit(name string, started time.Time, took totals.Seconds, cases []Case) ([]byte, error) {
	suite := newJUnitSuite(name, started, took)
	for _, c := range cases {
		suite.add(c.Name, c.Verdict, c.Message, c.Details...)
	}
	return junitDocument(float64(took), suite)
}

func newJUnitSuite(name string, started time.Time, took totals.Seconds) junitSuite {
	suite := junitSuite{Timestamp: started.Format("2006-01-02T15:04:05")}
	suite.Name, suite.Time = format.Plain(name), strings.TrimSuffix(format.Moment(took), "s")
	return suite
}

func junitDocument(took float64, suites ...junitSuite) ([]byte, error) {
	all := junitSuites{junitCounts: junitCounts{Name: "hookforge"}, Suites: suites}
	for _, suite := range suites {
		all.Tests, all.Failures = all.Tests+suite.Tests, all.Failures+suite.Failures
		all.Errors, all.Skipped = all.Errors+suite.Errors, all.Skipped+suite.Skipped
	}
	all.Time = strings.TrimSuffix(format.Moment(took), "s")
	data, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func junitSuiteOf(s summary.Summary, against *Comparison) junitSuite {
	suite := newJUnitSuite(s.Scenario, s.Started, s.Duration)
	if s.Forecast != nil {
		suite.Name += " (forecast)"
	}
	unlessKnown := func(verdict check.Verdict, known bool) check.Verdict {
		if known && verdict != check.Pass {
			return check.Skipped
		}
		return verdict
	}

	verdict := unlessKnown(s.Verdict, s.Known)
	if s.Ending == history.SetupFailed {
		verdict = check.Inconclusive
	}
	suite.add("verdict", verdict, mainReason(s), append([]string{"Run it again: " + s.Rerun}, s.Reasons...)...)
	suite.Cases[0].Time = suite.Time
	for _, c := range s.Checks {
		details := []string{check.Means(c.Name)}
		for _, example := range c.Examples {
			details = append(details, "event "+example.Marker+" ("+example.Group+"): "+example.Detail)
		}
		if c.MustFail && c.Verdict == check.Fail {
			suite.add(c.Name+" fails, as it must", check.Pass, "")
		} else {
			suite.add(c.Name, unlessKnown(c.Verdict, c.Known || s.Known), findings(c), details...)
		}
	}
	for _, o := range s.Expectations {
		suite.add("expect "+o.Expect, unlessKnown(o.Verdict, s.Known), observed(o))
	}
	pair := against.pairOf(s.Scenario)
	if worse := regressions(pair); len(worse) > 0 {
		suite.add("no regression", check.Fail, worse[0], worse...)
	} else if pair.New.Scenario != "" && !pair.Undecided {
		suite.add("no regression", check.Pass, "")
	}
	return suite
}

func (suite *junitSuite) add(name string, verdict check.Verdict, message string, details ...string) {
	said := &junitMessage{Message: format.Plain(message)}
	for _, detail := range details {
		said.Text += format.Plain(detail) + "\n"
	}
	c := junitCase{Name: format.Plain(name), Class: suite.Name, Time: "0"}
	switch verdict {
	case check.Fail:
		c.Failure = said
		suite.Failures++
	case check.Inconclusive:
		c.Error = said
		suite.Errors++
	case check.Skipped:
		c.Skipped = said
		suite.Skipped++
	}
	suite.Cases = append(suite.Cases, c)
	suite.Tests++
}
