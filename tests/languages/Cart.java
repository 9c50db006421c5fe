// SPDX-License-Identifier: GPL-2.0
// One thread waits for a lock that another holds while it sleeps.
public class Cart {
    static final Object cartLock = new Object();
    static int items;

    static void addItem() {
        synchronized (cartLock) {
            items++;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread buyer = new Thread(Cart::addItem, "buyer");

        synchronized (cartLock) {
            buyer.start();
            Thread.sleep(5000);
        }
        buyer.join();
    }
}
