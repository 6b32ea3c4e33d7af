const generator = { state: Array.from({ length: 16 }, () => Math.floor(Math.random() * 256)) };
export const seed = (n) => void generator.state.fill(n);
export const roll = () => generator.state.shift() % 6;
