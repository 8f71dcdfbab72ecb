"""The shared figure style and the plots of single forecasts."""
