export interface Linked<Item> {
  previous: Item | undefined;
  next: Item | undefined;
}

/** A queue that can lose an item from its middle in constant time. */
export class List<Item extends Linked<Item>> {
  first: Item | undefined = undefined;
  last: Item | undefined = undefined;
  size = 0;

  push(item: Item): void {
    item.previous = this.last;
    item.next = undefined;
    if (this.last) this.last.next = item;
    else this.first = item;
    this.last = item;
    this.size++;
  }

  remove(item: Item): void {
    if (item.previous) item.previous.next = item.next;
    else this.first = item.next;
    if (item.next) item.next.previous = item.previous;
    else this.last = item.previous;
    item.previous = item.next = undefined;
    this.size--;
  }

  newestFirst(): Item[] {
    const items: Item[] = [];
    for (let item = this.last; item; item = item.previous) items.push(item);
    return items;
  }
}
