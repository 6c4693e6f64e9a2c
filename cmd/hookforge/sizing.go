package main

import (
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/units"
)

// sizingFlags are shared by the commands that count replicas and dollars.
type sizingFlags struct {
	Need     units.Rate   `placeholder:"RATE" help:"The rate of events to count replicas for, such as 5000/s."`
	Headroom units.Share  `default:"30%" placeholder:"SHARE" help:"Capacity to provide on top of the need; 30% by default."`
	Price    sizing.Price `default:"0.40" placeholder:"DOLLARS" help:"The price of a million SQS requests; 0.40 by default."`
}
