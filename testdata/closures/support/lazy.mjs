export let calls = 0;
export const call = () => void calls++;
export const unsavable = new WeakRef(Math);
