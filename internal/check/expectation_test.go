package check

import (
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/units"
)

type parsed struct {
	group, metric, operator string
	bound                   float64
	share                   bool
	scheduled               units.TimeRange
}

var readable = map[string]parsed{
	"lost == 0":                     {metric: "lost", operator: "=="},
	"  LOST!=0 ":                    {metric: "lost", operator: "!="},
	"flaky.delivered >= 95%":        {"flaky", "delivered", ">=", 0.95, true, units.TimeRange{}},
	"attempts<=400 %":               {"", "attempts", "<=", 4, true, units.TimeRange{}},
	"throughput > 600/m":            {metric: "throughput", operator: ">", bound: 10},
	"throughput > 600":              {metric: "throughput", operator: ">", bound: 600},
	"drain_time < 1.5 s":            {metric: "drain_time", operator: "<", bound: 1.5},
	"api.example.com.lost == 0":     {group: "api.example.com", metric: "lost", operator: "=="},
	"Big Shops.latency.max < 1s":    {group: "Big Shops", metric: "latency.max", operator: "<", bound: 1},
	"a<b>=c.lost <= 2":              {group: "a<b>=c", metric: "lost", operator: "<=", bound: 2},
	"x == 1.dlq == 1":               {group: "x == 1", metric: "dlq", operator: "==", bound: 1},
	"latency.eu.latency.p50 < 1s":   {group: "latency.eu", metric: "latency.p50", operator: "<", bound: 1},
	"not scheduled yet.dlq == 1":    {group: "not scheduled yet", metric: "dlq", operator: "==", bound: 1},
	"магазин.lost == 0":             {group: "магазин", metric: "lost", operator: "=="},
	"lost == 0 Scheduled 2s .. 3s":  {metric: "lost", operator: "==", scheduled: units.TimeRange{From: 2 * time.Second, To: 3 * time.Second}},
	"lag.p999 < 5ms scheduled 1s..": {metric: "lag.p999", operator: "<", bound: 0.005, scheduled: units.TimeRange{From: time.Second, To: units.Forever}},
}

var malformed = map[string]string{
	"":                                 "is not an expectation",
	"lost = 0":                         "one of == != < <= > >=",
	"lost => 0":                        "is not an expectation",
	"lost === 0":                       "is not an expectation",
	"lost ==":                          "is not an expectation",
	"losst == 0":                       "lost",
	"shops.deliverd == 1":              "delivered",
	"latncy.p99 < 1s":                  "latency.p99",
	"shops.latency.p95 < 1s":           "latency.p9",
	"latency < 1s":                     "latency needs a percentile",
	"latency.p99 < 250":                "unit",
	"latency.p99 < 5%":                 "latency.p99: ",
	"lost == 1s":                       "not a whole number",
	"lost == 1,000":                    "not a whole number",
	"lost == -1":                       "not a whole number",
	"max_attempts < 5%":                "not a whole number",
	"lost < inf%":                      "not a percentage",
	"lost < nan%":                      "not a percentage",
	".lost == 0":                       "no group before",
	"0 < lost < 5":                     "metric",
	"shops.sqs_requests < 9":           "not counted by group",
	"connections < 9 scheduled 1s..2s": "takes no scheduled range",
	"lost == 0 scheduled 3s..2s":       "3s..2s",
	"lost == 0 and duplicates == 0":    "one comparison",
}

func TestExpectationsAreRead(t *testing.T) {
	for text, want := range readable {
		var e Expectation
		err := e.UnmarshalText([]byte(text))
		got := parsed{group: e.Group, metric: e.Metric(), operator: e.operator, bound: e.bound, share: e.share}
		if e.Scheduled != nil {
			got.scheduled = *e.Scheduled
		}
		if err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestErrorsInExpectationsNameTheCause(t *testing.T) {
	for text, want := range malformed {
		if err := new(Expectation).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsUnknownDuringARunCannotStopIt(t *testing.T) {
	for text, want := range map[string]bool{"backlog > 9": false, "latency.p99 > 1s": false, "lost > 0": true, "unsent > 0": true, "connections > 9": true} {
		var e Expectation
		if err := e.UnmarshalText([]byte(text)); err != nil || e.AtEnd() != want {
			t.Errorf("%q: %v, %v", text, e.AtEnd(), err)
		}
	}
}

func FuzzExpectation(f *testing.F) {
	for text := range readable {
		f.Add(text)
	}
	for text := range malformed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var e, again Expectation
		if e.UnmarshalText([]byte(text)) != nil {
			return
		}
		written, _ := e.MarshalText()
		if err := again.UnmarshalText(written); err != nil || again.Group != e.Group || again.Metric() != e.Metric() || again.bound != e.bound || e.bound < 0 {
			t.Fatalf("%q read as %+v, and then as %+v, %v", text, e, again, err)
		}
	})
}
