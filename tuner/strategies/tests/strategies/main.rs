mod contract;
mod guided;
mod landscape;
mod recording;
