// Package sizing turns rates and request counts into replicas and dollars, for capacity and forecast alike.
package sizing

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/units"
)

// Price is dollars for a million SQS requests.
type Price float64

// UnmarshalText reads 0.40 or $0.40.
func (p *Price) UnmarshalText(text []byte) error {
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(string(text)), "$"), 64)
	if err != nil || !(dollars >= 0 && dollars <= 1e6) {
		return fmt.Errorf("%.40q is not a price: write the dollars for a million requests, such as 0.40", text)
	}
	*p = Price(dollars)
	return nil
}

// Of is what so many requests cost, in dollars.
func (p Price) Of(requests float64) float64 { return requests / 1e6 * float64(p) }

// Dollars writes an amount to the cent, and never a small one as nothing.
func Dollars(amount float64) string {
	if amount > 0 && amount < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", amount)
}

// WithHeadroom is the rate to provide for: 5000/s with 30% is 6500/s.
func WithHeadroom(need float64, headroom units.Share) float64 { return need * (1 + float64(headroom)) }

// Replicas is how many replicas carry need and its headroom, if so many
// replicas were measured at a rate, and each further one adds as much.
func Replicas(need float64, headroom units.Share, measured float64, replicas int) int {
	exact := WithHeadroom(need, headroom) / measured * float64(replicas)
	return max(int(math.Ceil(exact-1e-9)), 1) // 1000 × 1.1 is a hair above 1100
}
